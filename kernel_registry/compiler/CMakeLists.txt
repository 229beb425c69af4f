# The compile helper: the one program that links LLVM, Clang and LLD.

# An active conda environment's LLVM has only the plain name, and goes with the other libraries.
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS $ENV{CONDA_PREFIX}/bin/clang-22)
  find_program(KERNELCAST_LLVM_CONFIG llvm-config PATHS $ENV{CONDA_PREFIX}/bin NO_DEFAULT_PATH)
endif()
find_program(KERNELCAST_LLVM_CONFIG NAMES llvm-config-22 llvm-config)

# Forgets what was found, so that the next attempt searches again.
function(kernelcast_lacks_llvm problem)
  unset(KERNELCAST_LLVM_CONFIG CACHE)
  message(FATAL_ERROR "Kernelcast needs LLVM 22, with Clang's and LLD's libraries, but ${problem}.
  On Debian: apt install clang-22 llvm-22-dev libclang-22-dev libclang-cpp22-dev liblld-22-dev
  Without root: micromamba env create -f environment.yml && micromamba activate kernelcast
  If you have it elsewhere: put its bin folder on PATH, or set KERNELCAST_LLVM_CONFIG in CMake
")
endfunction()

if(NOT EXISTS ${KERNELCAST_LLVM_CONFIG})
  kernelcast_lacks_llvm("there is no llvm-config")
endif()
execute_process(COMMAND ${KERNELCAST_LLVM_CONFIG} --version --bindir --includedir --libdir
                OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" facts "${facts}")
list(POP_FRONT facts llvm_version llvm_programs llvm_headers llvm_libraries)
if(NOT llvm_version MATCHES "^22\\.")
  kernelcast_lacks_llvm("${KERNELCAST_LLVM_CONFIG} is ${llvm_version}")
endif()

if(KERNELCAST_BORROWED_COMPILER)
  add_custom_target(kernelcast-compiler)
  return()
endif()

set(libraries)
foreach(name lldELF lldCommon clang-cpp LLVM)
  find_library(KERNELCAST_${name}_LIBRARY ${name} PATHS ${llvm_libraries} NO_DEFAULT_PATH)
  if(NOT KERNELCAST_${name}_LIBRARY)
    kernelcast_lacks_llvm("${llvm_libraries} has no lib${name}")
  endif()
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
set_source_files_properties(source_compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS "KERNELCAST_CLANG_PATH=\"${llvm_programs}/clang\"")
