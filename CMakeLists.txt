cmake_minimum_required(VERSION 3.25)
project(kernelcast VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A distributed task scheduler for compiled kernels")

option(KERNELCAST_DEVELOPER "Also build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNELCAST_INSTALL "Have `cmake --install` install Kernelcast" ${PROJECT_IS_TOP_LEVEL})
option(KERNELCAST_PYTHON "Also build the Python package" OFF)
option(KERNELCAST_PRECOMPILE "Build faster with precompiled headers" OFF)
option(KERNELCAST_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

# Unoptimised, it is many times slower. A project that includes this one keeps its own flags.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  string(APPEND CMAKE_CXX_FLAGS " -O2")
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/add_kernel.cmake)

foreach(folder support wire kernel_registry store scheduler worker client jobs dashboard cli)
  add_subdirectory(${folder})
endforeach()

foreach(program IN LISTS kernelcast_programs)
  kernelcast_set_installed(${program})
endforeach()

# A build that borrows its compile helper is only for tests.
if(KERNELCAST_INSTALL AND NOT KERNELCAST_BORROWED_COMPILER)
  add_subdirectory(packaging)
endif()

if(KERNELCAST_PYTHON)
  add_subdirectory(python)
endif()

if(KERNELCAST_DEVELOPER)
  enable_testing()
  foreach(folder tests examples benchmarks)
    add_subdirectory(${folder})
  endforeach()
endif()

include(cmake/lint.cmake)
