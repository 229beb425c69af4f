kernelcast_library(kernel_registry USES kernelcast_wire PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(compiler)

# The cache's key names the helper's LLVM, which a hit must learn without starting the helper.
get_directory_property(llvm_version DIRECTORY compiler DEFINITION llvm_version)
if(NOT llvm_version)
  message(FATAL_ERROR "kernel_registry/compiler must set llvm_version")
endif()
set_source_files_properties(build_facts.cpp PROPERTIES COMPILE_DEFINITIONS
  "KERNELCAST_LLVM_VERSION=\"${llvm_version}\"")

get_directory_property(llvm_programs DIRECTORY compiler DEFINITION llvm_programs)
cmake_path(GET llvm_programs PARENT_PATH llvm_prefix)
if(IS_DIRECTORY ${llvm_prefix}/conda-meta)
  set_source_files_properties(conda_prefix.cpp PROPERTIES COMPILE_DEFINITIONS
    "KERNELCAST_CONDA_PREFIX=\"${llvm_prefix}\"")
endif()
