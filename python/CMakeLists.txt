# The Python package. The target `python` assembles it in <build>/python, from links to its sources.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/kernelcast)
file(MAKE_DIRECTORY ${package})
file(GLOB links ${package}/*)
foreach(link IN LISTS links)
  if(IS_SYMLINK ${link} AND NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB entries CONFIGURE_DEPENDS kernelcast/*.py kernelcast/py.typed kernelcast/*/__init__.py*)
foreach(entry IN LISTS entries)
  string(REGEX MATCH "^${CMAKE_CURRENT_SOURCE_DIR}/kernelcast/([^/]+)" target ${entry})
  if(NOT IS_SYMLINK ${package}/${CMAKE_MATCH_1})
    file(CREATE_LINK ${target} ${package}/${CMAKE_MATCH_1} SYMBOLIC)
  endif()
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP NB_DOMAIN kernelcast
                    ${sources})
kernelcast_set_defaults(_native)
kernelcast_set_installed(_native)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(_native PRIVATE kernelcast_client)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
# Nothing of ours or of our libraries may meet another extension's symbols.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

# See native/thread_exit.cpp.
target_link_options(_native PRIVATE LINKER:--wrap=__gxx_personality_v0)
# nanobind's assertions would check for the GIL at every change of a reference count.
target_compile_definitions(nanobind-static PUBLIC NDEBUG)

add_subdirectory(runtime)

add_custom_target(python ALL)
add_dependencies(python _native python-runtime ${kernelcast_programs})

if(SKBUILD)
  install(TARGETS _native DESTINATION kernelcast COMPONENT python)
  install(FILES ${package}/_runtime.bc DESTINATION kernelcast COMPONENT python)
  # The commands are the programs themselves, with no Python to start first. The package has its
  # own copies, since only the installer knows how far from it the commands go.
  install(TARGETS ${kernelcast_programs} DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  list(REMOVE_ITEM kernelcast_programs kernelcast)
  install(TARGETS ${kernelcast_programs} DESTINATION kernelcast/bin COMPONENT python)
  add_dependencies(python kernelcast_manual)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/packaging/share DESTINATION ${SKBUILD_DATA_DIR}
          COMPONENT python)
endif()
