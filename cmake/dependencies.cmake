# Finds the libraries that more than one folder uses. LLVM is found by the compile helper alone.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
# Part of the C library on Debian, and a library of its own on conda-forge.
find_package(Iconv REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)

# Both are headers only, and distributions disagree on the names of their CMake packages.
find_path(KERNELCAST_CPPZMQ_DIR zmq.hpp REQUIRED)
find_path(KERNELCAST_MSGPACK_DIR msgpack.hpp REQUIRED)
