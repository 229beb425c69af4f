kernelcast_tests(kernel_registry USES kernelcast_kernel_registry NEEDS kernelcast-compiler)

foreach(topic add_kernel binding cache front_end identity options)
  add_subdirectory(${topic})
endforeach()
