kernelcast_tests(chaos USES kernelcast::client
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler)
