kernelcast_tests(data USES kernelcast::client
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler)
target_compile_definitions(data_tests PRIVATE KERNELCAST_C_COMPILER="${CMAKE_C_COMPILER}")
