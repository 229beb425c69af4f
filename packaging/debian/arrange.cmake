# Run by CPack on the files that it is about to pack, for what Debian wants beyond `cmake --install`.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(root "${CPACK_TEMPORARY_DIRECTORY}")

foreach(service scheduler worker)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/../systemd/kernelcast-${service}.env"
    "${root}/${service}/etc/default/kernelcast-${service}" COPYONLY NO_SOURCE_PERMISSIONS)
endforeach()

foreach(component common scheduler worker)
  set(share "${root}/${component}/usr/share")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  execute_process(COMMAND gzip -9 --no-name --recursive "${share}/man" COMMAND_ERROR_IS_FATAL ANY)
endforeach()

# Whatever the umask is.
execute_process(COMMAND chmod -R u+rwX,go=rX "${root}" COMMAND_ERROR_IS_FATAL ANY)
