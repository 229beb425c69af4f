kernelcast_library(kernel_registry USES kernelcast_wire PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(compiler)
