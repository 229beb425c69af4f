kernelcast_tests(cache USES kernelcast::client kernelcast_kernel_registry NEEDS kernelcast)
