kernelcast_library(support
  USES fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog PkgConfig::sodium PkgConfig::xxhash)
set_source_files_properties(programs.cpp PROPERTIES COMPILE_DEFINITIONS
  "KERNELCAST_VERSION=\"${PROJECT_VERSION}\";KERNELCAST_BUILT_BIN_DIR=\"${PROJECT_BINARY_DIR}/bin\"")
