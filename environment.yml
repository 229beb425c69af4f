# What Kernelcast is built with, for a system that lacks LLVM 22 or a user who isn't root.
# ./dev makes this environment in .conda where it can't have Debian's packages: see docs/install.md.
name: kernelcast
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To run the build
  - cmake >=3.25
  - ninja
  - ccache
  - pkg-config
  # To compile and link Kernelcast. Programs built with these C headers run on glibc 2.28 or later.
  - clang 22.*
  - clangxx 22.*
  - lld 22.*
  - libstdcxx-devel_linux-64 14.*
  - libgcc-devel_linux-64 14.*
  - sysroot_linux-64 2.28.*
  # To compile kernels, and to run those that use OpenMP
  - llvmdev 22.*
  - clangdev 22.*
  - llvm-openmp 22.*
  # For LLD's libraries
  - zlib
  - zstd
  # For messages and event loops
  - zeromq 4.*
  - cppzmq 4.*
  - msgpack-cxx 7.*
  - libboost-devel 1.90.*
  # For keys and hashes
  - libsodium
  - xxhash
  # For options, text, logs and JSON. Later CLI11s reflow --help, the source of the manual pages.
  - cli11 2.3.*
  - fmt 12.*
  - spdlog 1.17.*
  - nlohmann_json 3.*
  # To keep detached jobs
  - libsqlite
  # To write the demo's picture
  - libpng
  # For the Python package. Numba comes from pip, since that build keeps its LLVM to itself.
  - python 3.13.*
  - pip
  # For linear algebra in Python kernels
  - libblas * *openblas
  - liblapack
  # For the tests
  - catch2 2.13.*
# Or CMake would prefer the system's compiler, which doesn't go with these libraries.
variables:
  CC: clang-22
  CXX: clang++-22
