# What `cmake --install` installs. Each component is one Debian package.

# The static libraries as one shared library, so that a user's build needs none of our dependencies.
add_library(kernelcast_shared SHARED $<TARGET_OBJECTS:kernelcast_client>)
kernelcast_set_installed(kernelcast_shared)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(kernelcast_shared PROPERTIES
  OUTPUT_NAME kernelcast EXPORT_NAME client VERSION ${PROJECT_VERSION} SOVERSION ${abi_version}
  LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
target_compile_features(kernelcast_shared INTERFACE cxx_std_20)
target_link_libraries(kernelcast_shared PRIVATE kernelcast_store)
target_link_options(kernelcast_shared PRIVATE
  LINKER:--version-script=${exports} LINKER:--as-needed LINKER:--gc-sections)

set_target_properties(kernelcast PROPERTIES EXPORT_NAME command)
set_target_properties(kernelcast-compiler PROPERTIES EXPORT_NAME compiler)
install(TARGETS kernelcast EXPORT kernelcast COMPONENT common)
install(TARGETS kernelcast-scheduler COMPONENT scheduler)
install(TARGETS kernelcast-worker kernelcast-runner COMPONENT worker)
install(TARGETS kernelcast-compiler EXPORT kernelcast COMPONENT worker)
install(TARGETS kernelcast_shared EXPORT kernelcast
  LIBRARY COMPONENT library NAMELINK_COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
list(TRANSFORM kernelcast_public_folders APPEND /kernelcast OUTPUT_VARIABLE headers)
install(DIRECTORY ${headers} TYPE INCLUDE COMPONENT development)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC COMPONENT documents)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
  COMPONENT documents PATTERN CMakeLists.txt EXCLUDE PATTERN .* EXCLUDE PATTERN __pycache__ EXCLUDE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(kernelcast-config-version.cmake COMPATIBILITY SameMinorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernelcast)
install(EXPORT kernelcast NAMESPACE kernelcast:: FILE kernelcast-targets.cmake
  DESTINATION ${package_folder} COMPONENT development)
install(FILES kernelcast-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/kernelcast-config-version.cmake
  ${PROJECT_SOURCE_DIR}/cmake/add_kernel.cmake ${PROJECT_SOURCE_DIR}/cmake/add_kernel_header.cmake
  DESTINATION ${package_folder} COMPONENT development)

foreach(service scheduler worker)
  install(FILES systemd/kernelcast-${service}.service DESTINATION lib/systemd/system
    COMPONENT ${service})
endforeach()

# Manual pages and completions are made from what each command's --help prints.
set(share ${CMAKE_CURRENT_BINARY_DIR}/share)
file(GLOB writers CONFIGURE_DEPENDS manual/*)
set(components common scheduler worker)
set(pages)
foreach(command component IN ZIP_LISTS kernelcast_commands components)
  set(files man/man1/${command}.1 bash-completion/completions/${command}
            zsh/site-functions/_${command} fish/vendor_completions.d/${command}.fish)
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    string(REGEX REPLACE "^man/" "${CMAKE_INSTALL_MANDIR}/" destination ${folder})
    if(destination STREQUAL folder)
      set(destination ${CMAKE_INSTALL_DATADIR}/${folder})
    endif()
    file(MAKE_DIRECTORY ${share}/${folder})
    install(FILES ${share}/${file} DESTINATION ${destination} COMPONENT ${component})
  endforeach()
  list(TRANSFORM files PREPEND ${share}/)
  add_custom_command(OUTPUT ${files}
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/manual/write.sh $<TARGET_FILE:${command}> ${files}
    DEPENDS ${command} ${writers}
    COMMENT "Writing the manual page and completions of ${command}"
    VERBATIM)
  list(APPEND pages ${files})
endforeach()
add_custom_target(kernelcast_manual ALL DEPENDS ${pages})

# All that is installed, without the tests and examples.
add_custom_target(kernelcast_installed)
add_dependencies(kernelcast_installed kernelcast_manual kernelcast_shared ${kernelcast_programs})

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(debian/packages.cmake)
endif()
