find_package(Catch2 2.13 REQUIRED)

add_subdirectory(harness)

# LLVM's libraries aren't instrumented, so the sanitizers' presets test with the release build's
# compile helper. Their KERNELCAST_BIN_DIR names this folder, which holds that program alone.
if(KERNELCAST_BORROWED_COMPILER)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/borrowed)
  file(CREATE_LINK ${KERNELCAST_BORROWED_COMPILER}
       ${PROJECT_BINARY_DIR}/borrowed/kernelcast-compiler SYMBOLIC)
endif()

# kernelcast_tests(<folder> USES <target>... [NEEDS <program>...])
#
# Makes <folder>_tests from the current folder's sources. Tests tagged [slow] get that label, which
# the quick run leaves out.
function(kernelcast_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;NEEDS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  set(target ${folder}_tests)
  add_executable(${target} ${sources})
  kernelcast_set_defaults(${target})
  kernelcast_precompile(${target} <catch2/catch.hpp>)
  # Test code gains little from the optimiser, and takes several times longer to build with it.
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE KERNELCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE kernelcast_harness ${arg_USES})
  if(arg_NEEDS)
    add_dependencies(${target} ${arg_NEEDS})
  endif()

  set(discovery ${CMAKE_CURRENT_BINARY_DIR}/${target}.cmake)
  file(GENERATE OUTPUT ${discovery} CONTENT
    "include([[${PROJECT_SOURCE_DIR}/cmake/discover_tests.cmake]])
kernelcast_discover_tests(${folder} [[$<TARGET_FILE:${target}>]])\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${discovery})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/harness/CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
