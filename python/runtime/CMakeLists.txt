# What Numba's code calls, as one file of bitcode that is tuned for no CPU.

get_directory_property(llvm_programs DIRECTORY ${PROJECT_SOURCE_DIR}/kernel_registry/compiler
                       DEFINITION llvm_programs)
set(flags -std=gnu17 -O2 -fPIC -fexceptions -ffp-contract=off -fno-math-errno -fno-vectorize
          -fno-slp-vectorize -fno-unroll-loops -fno-stack-protector -Wall -Wextra -Wshadow)

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB headers CONFIGURE_DEPENDS *.h)
set(parts)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  set(part ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc)
  add_custom_command(OUTPUT ${part}
    COMMAND ${llvm_programs}/clang ${flags} $<$<BOOL:${KERNELCAST_WARNINGS_AS_ERRORS}>:-Werror>
            -emit-llvm -c ${name} -o ${part}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${source} ${headers}
    COMMENT "Building bitcode python/runtime/${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND parts ${part})
endforeach()

add_custom_command(OUTPUT ${package}/_runtime.bc
  COMMAND ${llvm_programs}/llvm-link ${parts} -o ${package}/_runtime.bc
  DEPENDS ${parts}
  COMMENT "Linking bitcode kernelcast/_runtime.bc"
  VERBATIM)
add_custom_target(python-runtime DEPENDS ${package}/_runtime.bc)

# clang-tidy learns the sources' flags from a target that compiles them.
if(KERNELCAST_DEVELOPER)
  add_library(python-runtime-objects OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_options(python-runtime-objects PRIVATE ${flags})
endif()
