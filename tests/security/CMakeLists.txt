kernelcast_tests(security USES kernelcast::client kernelcast_store PkgConfig::zmq
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler)
