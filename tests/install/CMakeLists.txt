# These run in pytest, but apart from tests/python: pip and apt need the network that those lack.
if(NOT KERNELCAST_PYTHON OR NOT TARGET kernelcast_installed)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

# kernelcast_install_test(<file's topic> <name> <property>...)
function(kernelcast_install_test topic name)
  add_test(NAME "install: ${name}"
    COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties("install: ${name}" PROPERTIES ${ARGN} ENVIRONMENT
    "KERNELCAST_BUILD_DIR=${PROJECT_BINARY_DIR};KERNELCAST_CMAKE=${CMAKE_COMMAND}")
endfunction()

kernelcast_install_test(cmake "other projects find or include it" TIMEOUT 900)
kernelcast_install_test(from_source "FetchContent and pip build it from git"
  TIMEOUT 10800 LABELS slow RUN_SERIAL ON)

# A build from a conda environment depends on that environment, and not on Debian's packages.
get_directory_property(llvm_programs DIRECTORY ${PROJECT_SOURCE_DIR}/kernel_registry/compiler
                       DEFINITION llvm_programs)
if(NOT IS_DIRECTORY ${llvm_programs}/../conda-meta)
  kernelcast_install_test(manual "manual pages and completions follow --help" TIMEOUT 900)
  kernelcast_install_test(debian "Debian's packages hold and need the right things" TIMEOUT 900)
  kernelcast_install_test(debian_host "the packages work on a minimal Debian"
    TIMEOUT 3600 LABELS slow)
endif()
