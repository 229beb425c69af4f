kernelcast_tests(containment USES kernelcast::client
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler)
