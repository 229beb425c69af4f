kernelcast_tests(cli USES kernelcast_cli nlohmann_json::nlohmann_json NEEDS kernelcast)
