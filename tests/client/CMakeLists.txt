kernelcast_tests(client USES kernelcast::client
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler)
