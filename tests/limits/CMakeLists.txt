kernelcast_tests(limits USES kernelcast_cli NEEDS kernelcast)
