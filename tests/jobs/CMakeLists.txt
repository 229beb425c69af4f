kernelcast_tests(jobs USES kernelcast_jobs nlohmann_json::nlohmann_json NEEDS kernelcast)
