kernelcast_library(wire
  USES kernelcast_support Boost::headers
  PRIVATE PkgConfig::zmq nlohmann_json::nlohmann_json)
target_include_directories(kernelcast_wire SYSTEM
  PUBLIC ${KERNELCAST_MSGPACK_DIR} PRIVATE ${KERNELCAST_CPPZMQ_DIR})
target_compile_definitions(kernelcast_wire PUBLIC MSGPACK_NO_BOOST)
