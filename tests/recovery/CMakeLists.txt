# A program of a user's, which the tests kill and suspend.
kernelcast_program(kernelcast-test-holder SOURCES holder/main.cpp
  USES kernelcast::client kernelcast_harness)

kernelcast_tests(recovery USES kernelcast::client
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler kernelcast
        kernelcast-test-holder)
