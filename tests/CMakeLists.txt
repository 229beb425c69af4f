find_package(Catch2 2.13 REQUIRED)
include(Catch)

add_subdirectory(harness)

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
  # Test code gains little from the optimiser, and takes several times longer to build with it.
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE KERNELCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE kernelcast_harness ${arg_USES})
  foreach(program IN LISTS arg_NEEDS)
    if(TARGET ${program})
      add_dependencies(${target} ${program})
    endif()
  endforeach()
  catch_discover_tests(${target} TEST_SPEC "~[slow]" TEST_PREFIX "${folder}: "
                       PROPERTIES TIMEOUT 180)
  catch_discover_tests(${target} TEST_SPEC "[slow]" TEST_PREFIX "${folder}: "
                       PROPERTIES TIMEOUT 1800 LABELS slow)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/harness/CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
