kernelcast_tests(options USES kernelcast_kernel_registry NEEDS kernelcast-compiler)
target_compile_definitions(options_tests PRIVATE KERNELCAST_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
