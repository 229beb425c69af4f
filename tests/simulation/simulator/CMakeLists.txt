# Unlike the tests it is optimised, since it is run for very many seeds.
kernelcast_library(simulator USES kernelcast_client kernelcast_scheduler kernelcast_worker)
target_sources(kernelcast_simulator PRIVATE ../../scheduler/invariants.cpp)

add_executable(simulate main.cpp)
kernelcast_set_defaults(simulate)
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
target_link_libraries(simulate PRIVATE kernelcast_simulator)
