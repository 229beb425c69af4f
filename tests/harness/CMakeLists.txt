kernelcast_library(harness USES kernelcast_wire Catch2::Catch2)
target_compile_options(kernelcast_harness PRIVATE -O0)
