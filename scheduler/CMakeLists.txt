kernelcast_library(scheduler USES kernelcast_store PRIVATE nlohmann_json::nlohmann_json)
kernelcast_program(kernelcast-scheduler SOURCES main.cpp
  USES kernelcast_scheduler kernelcast_jobs kernelcast_dashboard CLI11::CLI11)
