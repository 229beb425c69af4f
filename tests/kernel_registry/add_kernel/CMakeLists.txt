kernelcast_tests(add_kernel USES kernelcast_kernel_registry NEEDS kernelcast)
target_compile_definitions(add_kernel_tests PRIVATE KERNELCAST_CMAKE="${CMAKE_COMMAND}")
