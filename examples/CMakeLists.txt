find_package(PNG REQUIRED)

kernelcast_program(mandelbrot SOURCES mandelbrot/main.cpp USES kernelcast::client PNG::PNG)
target_compile_definitions(mandelbrot PRIVATE
  KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/mandelbrot/kernel.cpp"
  DEFAULT_OUTPUT="${PROJECT_BINARY_DIR}/mandelbrot.png")

# All that it takes to run the examples. The command brings the cluster's programs with it.
add_custom_target(examples)
add_dependencies(examples mandelbrot kernelcast)

# Nothing links these: Kernelcast compiles them at run time. Here they get warnings and the linter.
add_library(example_kernels OBJECT collatz/longest.c mandelbrot/kernel.cpp sweep/projectile.c)
kernelcast_set_defaults(example_kernels)
target_link_libraries(example_kernels PRIVATE kernelcast::client)
