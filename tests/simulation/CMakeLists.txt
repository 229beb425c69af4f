add_subdirectory(simulator)
kernelcast_tests(simulation USES kernelcast_simulator NEEDS simulate)
target_compile_definitions(simulation_tests PRIVATE KERNELCAST_SIMULATE="$<TARGET_FILE:simulate>")
