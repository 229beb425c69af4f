# The Debian packages that `cpack` makes. dpkg-shlibdeps adds the libraries that each one links.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Kernelcast maintainers" CACHE STRING "The packages' Maintainer")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/arrange.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# kernelcast_package(<component> <name> <description> [<dependency>...])
function(kernelcast_package component name description)
  string(TOUPPER ${component} key)
  list(JOIN ARGN ", " depends)
  set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${name} PARENT_SCOPE)
  set(CPACK_DEBIAN_${key}_DESCRIPTION "${description}" PARENT_SCOPE)
  set(CPACK_DEBIAN_${key}_PACKAGE_DEPENDS "${depends}" PARENT_SCOPE)
endfunction()

set(same "(= ${PROJECT_VERSION})")
set(library libkernelcast${abi_version})
kernelcast_package(common kernelcast-common
  "The kernelcast command, and the system user that the services run as." passwd)
kernelcast_package(scheduler kernelcast-scheduler
  "The scheduler and its service, for the head node." "kernelcast-common ${same}")
# Kernels are linked against the C, C++ and OpenMP libraries, of which only the last isn't the
# worker's own too. dpkg-shlibdeps misses LLVM's, which it reaches by a link of another package.
kernelcast_package(worker kernelcast-worker
  "The worker and its service, for each host that runs tasks. It needs no headers."
  "kernelcast-common ${same}" libllvm22 "libomp5-22 | libomp5-19 | libomp5 (>= 1:19)")
# Clang's own headers, and those of the C and C++ libraries.
kernelcast_package(documents kernelcast
  "All that it takes to compile kernels from C and C++ and to run them, and the manual."
  "kernelcast-scheduler ${same}" "kernelcast-worker ${same}"
  libclang-common-22-dev libc6-dev "libstdc++-12-dev | libstdc++-dev")
kernelcast_package(library ${library} "The C++ client's shared library.")
kernelcast_package(development libkernelcast-dev "The C++ client's headers and CMake package."
  "${library} ${same}" "kernelcast ${same}")

# Python kernels call BLAS and LAPACK, and sources that use OpenMP include omp.h.
set(CPACK_DEBIAN_WORKER_PACKAGE_RECOMMENDS "libopenblas0 | liblapack3")
set(CPACK_DEBIAN_DOCUMENTS_PACKAGE_RECOMMENDS libomp-22-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SUGGESTS kernelcast)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)

set(CPACK_DEBIAN_COMMON_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/common/postinst)
foreach(service scheduler worker)
  string(TOUPPER ${service} key)
  foreach(file conffiles postinst prerm postrm)
    set(made ${CMAKE_CURRENT_BINARY_DIR}/debian/${service}/${file})
    configure_file(${CMAKE_CURRENT_LIST_DIR}/service/${file} ${made} @ONLY)
    list(APPEND CPACK_DEBIAN_${key}_PACKAGE_CONTROL_EXTRA ${made})
  endforeach()
endforeach()

set(CPACK_COMPONENTS_ALL common scheduler worker documents library development)
include(CPack)
