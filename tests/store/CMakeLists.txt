kernelcast_tests(store USES kernelcast_store PkgConfig::zmq)
