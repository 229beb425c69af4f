# How a folder becomes a library, and a source file a program.

# The programs that users start, and all that they need beside them.
set(kernelcast_commands kernelcast kernelcast-scheduler kernelcast-worker)
set(kernelcast_programs ${kernelcast_commands} kernelcast-compiler kernelcast-runner)

file(GLOB kernelcast_public_folders ${PROJECT_SOURCE_DIR}/*/include/kernelcast)
list(TRANSFORM kernelcast_public_folders REPLACE "/kernelcast$" "")

# Links support/build_folder.cpp into all but the targets that kernelcast_set_installed marks.
set(kernelcast_build_folder_option
  "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:KERNELCAST_INSTALLED>>>:LINKER:--undefined=kernelcast_build_folder>")

# For a target that leaves the build folder: it doesn't look there for programs, and it still finds
# the libraries that aren't in the system's folders.
function(kernelcast_set_installed target)
  set_target_properties(${target} PROPERTIES KERNELCAST_INSTALLED ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

function(kernelcast_set_defaults target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${KERNELCAST_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# kernelcast_precompile(<target> [<header>...]): the usual headers, and those named. The release
# preset does without, so that a missing #include is noticed and ccache can serve it.
function(kernelcast_precompile target)
  if(KERNELCAST_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <deque> <filesystem>
      <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread>
      <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h> ${ARGN})
  endif()
endfunction()

# kernelcast_library(<folder> [USES <target>...] [PRIVATE <target>...])
#
# Makes kernelcast_<folder> from the folder's sources, leaving out programs (*main.cpp). Its headers
# are reached as "<folder>/x.hpp" through a directory that holds a link to this folder alone, so a
# header from a folder that USES doesn't name is not found.
function(kernelcast_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  set(target kernelcast_${folder})
  add_library(${target} STATIC ${sources})
  kernelcast_set_defaults(${target})
  kernelcast_precompile(${target})

  set(view ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${view})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)
  endif()
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# kernelcast_program(<name> SOURCES <file>... USES <target>...): a program in <build>/bin.
function(kernelcast_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  kernelcast_set_defaults(${name})
  # An expression keeps generators of several configurations from adding a folder for each.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
  target_link_libraries(${name} PRIVATE ${arg_USES})
endfunction()
