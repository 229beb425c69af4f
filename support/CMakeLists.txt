kernelcast_library(support
  USES fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog PkgConfig::sodium PkgConfig::xxhash)

file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_source_files_properties(programs.cpp PROPERTIES COMPILE_DEFINITIONS
  "KERNELCAST_VERSION=\"${PROJECT_VERSION}\";KERNELCAST_BIN_FROM_LIB=\"${bin_from_lib}\"")
set_source_files_properties(build_folder.cpp PROPERTIES COMPILE_DEFINITIONS
  "KERNELCAST_BUILT_BIN_DIR=\"${PROJECT_BINARY_DIR}/bin\"")
target_link_options(kernelcast_support INTERFACE ${kernelcast_build_folder_option})
