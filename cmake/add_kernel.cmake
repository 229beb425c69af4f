# Compiles a kernel as part of a user's build, and puts its definition into a header.
include_guard(GLOBAL)
cmake_policy(VERSION 3.21...3.25)

# kernelcast_add_kernel(<target> <name> SOURCES <file>...
#                       [ENTRY <function>] [SHAPES <shapes>] [SETUP <function>]
#                       [DEFINES <macro>...] [INCLUDE_DIRS <folder>...] [LIBRARIES <library>...]
#                       [FAST_MATH] [OPENMP] [DEBUG] [MIN_CPU <level>])
#
# Puts <name>.kernel.hpp on the target's include path. Its kernelcast::kernels::<name>() returns the
# compiled Source. Relative paths start from the current source folder.
function(kernelcast_add_kernel target name)
  set(switches FAST_MATH OPENMP DEBUG)
  set(settings ENTRY SHAPES SETUP MIN_CPU)
  cmake_parse_arguments(PARSE_ARGV 2 arg "${switches}" "${settings}"
                        "SOURCES;DEFINES;INCLUDE_DIRS;LIBRARIES")
  set(call "kernelcast_add_kernel(${target} ${name})")
  if(NOT TARGET ${target})
    message(FATAL_ERROR "${call}: there is no target ${target}; add it first")
  elseif(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "${call}: the name becomes a C++ function's, so it must be an identifier")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${call}: no keyword takes ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${call}: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  elseif(NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "${call}: SOURCES is needed")
  endif()

  set(sources)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    list(APPEND sources "${source}")
  endforeach()

  list(POP_FRONT arg_SOURCES first_source)
  list(TRANSFORM arg_SOURCES PREPEND "--source=")
  list(TRANSFORM arg_DEFINES PREPEND "-D")
  list(TRANSFORM arg_INCLUDE_DIRS PREPEND "-I")
  list(TRANSFORM arg_LIBRARIES PREPEND "-l")
  set(flags ${arg_SOURCES} ${arg_DEFINES} ${arg_INCLUDE_DIRS} ${arg_LIBRARIES})
  foreach(keyword IN LISTS switches settings)
    string(TOLOWER "--${keyword}" flag)
    string(REPLACE "_" "-" flag "${flag}")
    if(keyword IN_LIST settings AND DEFINED arg_${keyword})
      list(APPEND flags "${flag}=${arg_${keyword}}")
    elseif(arg_${keyword})
      list(APPEND flags "${flag}")
    endif()
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels")
  set(kernel "${folder}/${name}.kernel")
  set(header_script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/add_kernel_header.cmake")
  set(programs kernelcast)
  if(TARGET kernelcast::command)
    set(programs kernelcast::command kernelcast::compiler)
  elseif(TARGET kernelcast-compiler)
    list(APPEND programs kernelcast-compiler)
  endif()
  list(GET programs 0 command)
  add_custom_command(OUTPUT "${kernel}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND ${command} compile "${first_source}" ${flags} -o "${kernel}" --depfile "${kernel}.d"
    DEPENDS ${programs} ${sources}
    DEPFILE "${kernel}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling kernel ${name}"
    VERBATIM)
  add_custom_command(OUTPUT "${kernel}.hpp"
    COMMAND "${CMAKE_COMMAND}" "-Dname=${name}" "-Dkernel=${kernel}" -P "${header_script}"
    DEPENDS "${kernel}" "${header_script}"
    VERBATIM)

  # A target of its own lets this be called from another folder than the one that made <target>.
  add_custom_target(${target}.${name}.kernel DEPENDS "${kernel}.hpp")
  add_dependencies(${target} ${target}.${name}.kernel)
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
