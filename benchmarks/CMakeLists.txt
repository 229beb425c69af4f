file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "relay_main\\.cpp$")
kernelcast_program(kernelcast-bench SOURCES ${sources}
  USES kernelcast::client kernelcast_scheduler kernelcast_harness PkgConfig::zmq CLI11::CLI11 ${CMAKE_DL_LIBS})
target_compile_definitions(kernelcast-bench PRIVATE
  KERNELCAST_BENCH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")

kernelcast_program(kernelcast-bench-relay SOURCES relay_main.cpp
  USES kernelcast_support PkgConfig::zmq)

foreach(target kernelcast-bench kernelcast-bench-relay)
  target_include_directories(${target} SYSTEM PRIVATE ${KERNELCAST_CPPZMQ_DIR})
endforeach()
add_dependencies(kernelcast-bench kernelcast-bench-relay
  kernelcast-scheduler kernelcast-worker kernelcast-runner kernelcast-compiler)
