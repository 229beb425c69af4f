# The libFuzzer targets. Only the `fuzz` preset builds them; the others let clang-tidy see them.
file(GLOB targets CONFIGURE_DEPENDS *_fuzzer.cpp)

add_library(kernelcast_fuzzing INTERFACE)
target_include_directories(kernelcast_fuzzing INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/jobs)
foreach(folder support wire kernel_registry client)
  target_include_directories(kernelcast_fuzzing INTERFACE ${PROJECT_SOURCE_DIR}/${folder}/include)
endforeach()
target_include_directories(kernelcast_fuzzing SYSTEM INTERFACE
  ${KERNELCAST_MSGPACK_DIR} ${KERNELCAST_CPPZMQ_DIR})
target_compile_definitions(kernelcast_fuzzing INTERFACE MSGPACK_NO_BOOST)
target_link_libraries(kernelcast_fuzzing INTERFACE
  fmt::fmt Iconv::Iconv nlohmann_json::nlohmann_json PkgConfig::sodium PkgConfig::xxhash
  PkgConfig::zmq)

if(NOT KERNELCAST_FUZZ)
  add_library(fuzzers OBJECT EXCLUDE_FROM_ALL fuzzing.cpp job_parsers.cpp ${targets})
  kernelcast_set_defaults(fuzzers)
  target_link_libraries(fuzzers PRIVATE kernelcast_fuzzing)
  return()
endif()

# The parsers and what they call, rather than whole folders, since every run of the tests builds
# these. The linker drops the functions that need anything more.
set(support bounded_read bulk_copy bytes escapes failure files hash host huge_pages signals)
set(wire activity address cluster_file codec column envelope frames keys list messages spans type
  value)
set(kernel_registry broadcasting cache_files cache_limit circumstances conversion definition
  dimensions extent link_conversion linked_call native_record observations shapes signature
  signature_check signature_codec system_formats)
set(store blob content_digest mapping memo_file note)
set(cli cell_reader csv_scanner csv_writer decimal_marks feeds json_writer literal npy_reader
  npy_writer numbers parts table table_reader text value_reader)
set(jobs job_format/requests job_format/rows job_format/table_layout)

add_library(kernelcast_parsers STATIC fuzzing.cpp job_parsers.cpp)
foreach(folder support wire kernel_registry store cli jobs)
  list(TRANSFORM ${folder} REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/${folder}/\\1.cpp")
  target_sources(kernelcast_parsers PRIVATE ${${folder}})
endforeach()
kernelcast_set_defaults(kernelcast_parsers)
target_link_libraries(kernelcast_parsers PUBLIC kernelcast_fuzzing)
target_precompile_headers(kernelcast_parsers PRIVATE <algorithm> <chrono> <filesystem> <functional>
  <map> <memory> <optional> <set> <span> <sstream> <string> <variant> <vector> <fmt/format.h>)

add_custom_target(fuzzers)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM target)
  kernelcast_program(${target} SOURCES ${source} USES kernelcast_parsers)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer -Wl,--gc-sections)
  add_dependencies(fuzzers ${target})
endforeach()
