# A program of a user's, which the tests kill.
kernelcast_program(kernelcast-test-client SOURCES doomed/main.cpp USES kernelcast::client)

kernelcast_tests(cluster USES kernelcast::client nlohmann_json::nlohmann_json
  NEEDS kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler kernelcast-test-client kernelcast)
