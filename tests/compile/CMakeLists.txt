kernelcast_tests(compile USES kernelcast_kernel_registry NEEDS kernelcast)
target_compile_definitions(compile_tests PRIVATE KERNELCAST_CMAKE="${CMAKE_COMMAND}")
