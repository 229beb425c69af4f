# The compile helper: the one program that links LLVM, Clang and LLD.

# An active conda environment's LLVM has only the plain name, and goes with the other libraries.
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS $ENV{CONDA_PREFIX}/bin/clang-22)
  find_program(KERNELCAST_LLVM_CONFIG llvm-config PATHS $ENV{CONDA_PREFIX}/bin NO_DEFAULT_PATH)
endif()
find_program(KERNELCAST_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${KERNELCAST_LLVM_CONFIG} --version --bindir --includedir --libdir
                OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" facts "${facts}")
list(POP_FRONT facts llvm_version llvm_programs llvm_headers llvm_libraries)
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "Kernelcast needs LLVM 22, but ${KERNELCAST_LLVM_CONFIG} is ${llvm_version}; "
                      "set KERNELCAST_LLVM_CONFIG to LLVM 22's llvm-config")
endif()

if(KERNELCAST_BORROWED_COMPILER)
  add_custom_target(kernelcast-compiler)
  return()
endif()

set(libraries)
foreach(name lldELF lldCommon clang-cpp LLVM)
  find_library(KERNELCAST_${name}_LIBRARY ${name} PATHS ${llvm_libraries} NO_DEFAULT_PATH REQUIRED)
  list(APPEND libraries ${KERNELCAST_${name}_LIBRARY})
endforeach()
# LLD comes as static libraries, which need these.
pkg_check_modules(compression REQUIRED IMPORTED_TARGET zlib libzstd)

set(view_header_path ${PROJECT_SOURCE_DIR}/wire/include/kernelcast/view.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${view_header_path})
file(READ ${view_header_path} view_header)
configure_file(embedded_headers.hpp.in embedded_headers.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kernelcast_program(kernelcast-compiler SOURCES ${sources}
  USES kernelcast_kernel_registry ${libraries} PkgConfig::compression ${CMAKE_DL_LIBS})
target_include_directories(kernelcast-compiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(kernelcast-compiler SYSTEM PRIVATE ${llvm_headers})
set_target_properties(kernelcast-compiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_source_files_properties(source_compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS "KERNELCAST_CLANG_PATH=\"${llvm_programs}/clang\"")
