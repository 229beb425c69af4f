kernelcast_library(worker USES kernelcast_store)
kernelcast_program(kernelcast-worker SOURCES main.cpp USES kernelcast_worker CLI11::CLI11)
kernelcast_program(kernelcast-runner SOURCES runner_main.cpp USES kernelcast_worker)
