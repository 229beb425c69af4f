kernelcast_library(store USES kernelcast_kernel_registry PRIVATE PkgConfig::xxhash PkgConfig::zmq)
target_include_directories(kernelcast_store SYSTEM PRIVATE ${KERNELCAST_CPPZMQ_DIR})
