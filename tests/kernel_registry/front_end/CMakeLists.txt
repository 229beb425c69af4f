kernelcast_tests(front_end USES kernelcast_kernel_registry NEEDS kernelcast-compiler)
target_sources(front_end_tests PRIVATE ../called_kernel.cpp)
