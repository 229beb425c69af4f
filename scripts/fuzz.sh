# Runs the libFuzzer targets that the preset `fuzz` has built. Sourced by ./dev.
# shellcheck shell=bash

fuzz_names() { basename --suffix _fuzzer.cpp tests/fuzz/*_fuzzer.cpp; }

# run_fuzzer NAME CORPUS [FLAG]...: prints its figures, or what it found. Inputs are a few
# kilobytes, so the limits on memory catch whatever grows out of proportion to them.
run_fuzzer() {
  local name=$1 corpus=$2 log=build/fuzz/$1.log
  shift 2
  mkdir -p "$corpus" build/fuzz/findings
  if UBSAN_OPTIONS=print_stacktrace=1 "build/fuzz/bin/${name}_fuzzer" "$corpus" -max_len=4096 \
    -malloc_limit_mb=64 -rss_limit_mb=1024 -timeout=60 -reload=0 \
    -artifact_prefix="build/fuzz/findings/$name-" "$@" >"$log" 2>&1; then
    echo "$name: $(grep '^Done ' "$log")"
  else
    grep -vE '^(#[0-9]|INFO:)' "$log" | tail -n 80 >&2
    fail "the fuzzer \"$name\" failed. To repeat it, run build/fuzz/bin/${name}_fuzzer on that file"
  fi
}

# The same inputs every time: from the seeds alone, and with no guidance from compared values,
# among which are addresses. Finding leaks needs ptrace, which containers may forbid.
run_fuzzers_briefly() {
  local name
  say "Fuzzing briefly"
  for name in $(fuzz_names); do
    rm -rf build/fuzz/brief
    ASAN_OPTIONS=detect_leaks=0 run_fuzzer "$name" build/fuzz/brief -seed=1 -runs=10000 \
      -use_cmp=0 -use_memmem=0
  done
}

# run_fuzzers SECONDS NAME...: each goes on from the corpus that earlier runs left.
run_fuzzers() {
  local seconds=$1 name
  for name in "${@:2}"; do
    say "Fuzzing $name for $seconds s"
    run_fuzzer "$name" "build/fuzz/corpus/$name" -max_total_time="$seconds"
  done
}
