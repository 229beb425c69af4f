kernelcast_tests(worker USES kernelcast_worker)
