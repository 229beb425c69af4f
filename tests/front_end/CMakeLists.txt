kernelcast_tests(front_end USES kernelcast_kernel_registry NEEDS kernelcast-compiler)
target_sources(front_end_tests PRIVATE ../kernel_registry/called_kernel.cpp)
