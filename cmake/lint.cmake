# The targets `lint` and `lint-<target>`, which run clang-tidy on what changed since it last passed.
# Include this after every other target is defined.

# Sets `result` to the targets that compile something, in `folder` and below.
function(kernelcast_compiled_targets folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  set(found)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$" AND NOT target MATCHES "^nanobind")
      list(APPEND found ${target})
    endif()
  endforeach()
  foreach(child IN LISTS children)
    kernelcast_compiled_targets(${child} below)
    list(APPEND found ${below})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# A source's stamp depends on its object file, which the build renews whenever the source, a header
# that it includes or a flag changes.
function(kernelcast_lint_target target settings)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.(c|cc|cpp|cxx)$")
  set(stamps)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE shown)
    cmake_path(GET source FILENAME name)
    string(REPLACE "/" "-" stamp ${shown})
    set(stamp ${PROJECT_BINARY_DIR}/tidy/${target}/${stamp}.passed)
    add_custom_command(OUTPUT ${stamp}
      COMMAND clang-tidy-22 --quiet --warnings-as-errors=* -p ${PROJECT_BINARY_DIR} ${source}
      COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
      DEPENDS ${source} "$<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,/${name}\\.o$>" ${settings}
      COMMENT "clang-tidy ${shown}"
      VERBATIM)
    list(APPEND stamps ${stamp})
  endforeach()
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tidy/${target})
  add_custom_target(lint-${target} DEPENDS ${stamps})
  add_dependencies(lint lint-${target})
endfunction()

# Only Ninja can make a rule depend on another folder's object file.
if(KERNELCAST_DEVELOPER AND CMAKE_GENERATOR STREQUAL "Ninja" AND CMAKE_EXPORT_COMPILE_COMMANDS)
  block()
    get_directory_property(patterns SUBDIRECTORIES)
    list(TRANSFORM patterns APPEND /.clang-tidy)
    file(GLOB_RECURSE settings CONFIGURE_DEPENDS ${patterns})
    list(APPEND settings ${PROJECT_SOURCE_DIR}/.clang-tidy)

    add_custom_target(lint)
    kernelcast_compiled_targets(${PROJECT_SOURCE_DIR} targets)
    foreach(target IN LISTS targets)
      kernelcast_lint_target(${target} "${settings}")
    endforeach()
  endblock()
endif()
