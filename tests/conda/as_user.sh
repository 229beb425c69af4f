#!/usr/bin/env bash
# What from_nothing.sh does in the checkout on the bare system. Name steps to run only those.
set -euo pipefail

checkout=$PWD
kernels=$checkout/tests/conda

# expect TEXT COMMAND...
expect() {
  local printed
  printed=$("${@:2}")
  [[ $printed == "$1" ]] || {
    echo "\`${*:2}\` printed \"$printed\", not \"$1\"" >&2
    exit 1
  }
}

run_kernels() {
  local run=("$1" run)
  expect 5 "${run[@]}" "$kernels/norm.c" --shapes 'x[n]' '[3,4]' -l openblas
  expect 1 "${run[@]}" "$kernels/grow.c" 0 --fast-math
  expect 2 "${run[@]}" "$kernels/threads.c" --openmp --threads 1
  expect 42 "${run[@]}" "$kernels/parse.cpp" 42
  expect -1 "${run[@]}" "$kernels/parse.cpp" many
}

step_demo() {
  expect "" bash -c 'type -P cc c++ gcc clang python3 sudo; find /usr/include -name "*.h"'
  ./dev demo
  expect conda cat .cache/packages
}

step_unactivated() {
  run_kernels build/bin/kernelcast
  .venv/bin/python "$kernels/kernels.py" kernelcast numba
  .venv/bin/python "$kernels/kernels.py" numba kernelcast
}

activated() { micromamba run --prefix "$checkout/.conda" "$@"; }

# The demo has tried the optimised build, so these two are as quick as they can be.
settings=(-DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DKERNELCAST_PRECOMPILE=ON
  -DKERNELCAST_WARNINGS_AS_ERRORS=ON)

step_cmake() {
  activated cmake -B build-cmake -G Ninja -DKERNELCAST_DEVELOPER=OFF "${settings[@]}"
  activated cmake --build build-cmake
  activated cmake --install build-cmake --prefix ~/installed
  rm -r build-cmake
  run_kernels ~/installed/bin/kernelcast
}

step_pip() {
  CMAKE_ARGS=$(printf '"%s" ' "${settings[@]}") activated pip install --quiet '.[numba]' \
    --config-settings build-dir=build-pip
  rm -r build-pip
  run_kernels .conda/bin/kernelcast
  .conda/bin/python "$kernels/kernels.py" kernelcast numba
}

(($# > 0)) || set -- demo unactivated cmake pip
for step in "$@"; do
  echo "==> Step: $step"
  "step_$step"
done
