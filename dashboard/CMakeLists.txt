kernelcast_library(dashboard USES kernelcast_scheduler
  PRIVATE PkgConfig::sodium nlohmann_json::nlohmann_json)

file(GLOB assets CONFIGURE_DEPENDS assets/*)
add_custom_command(OUTPUT assets.cpp
  COMMAND ${CMAKE_COMMAND} -Dfolder=${CMAKE_CURRENT_SOURCE_DIR}/assets
    -Doutput=${CMAKE_CURRENT_BINARY_DIR}/assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${assets} embed.cmake
  COMMENT "Embedding the dashboard's page"
  VERBATIM)
target_sources(kernelcast_dashboard PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
