# Read by CTest as it starts: makes each test case of a Catch2 program a test of its own.
# Names are never put in a CMake list, so they may hold semicolons, brackets and backslashes.
cmake_policy(VERSION 3.25)

# Adds the cases that match `filter`. Further arguments are their properties.
function(kernelcast_add_cases suite program filter)
  execute_process(COMMAND "${program}" --list-test-names-only "${filter}" TIMEOUT 60
                  OUTPUT_VARIABLE names ERROR_VARIABLE errors RESULT_VARIABLE status)
  # Catch2's exit status here is the number of cases, up to 255.
  string(REGEX REPLACE "[^\n]" "" line_ends "${names}")
  string(LENGTH "${line_ends}" count)
  if(NOT status EQUAL count AND NOT (status EQUAL 255 AND count GREATER 255))
    set(listing_error "${status} ${errors}" PARENT_SCOPE)
    return()
  endif()

  while(names MATCHES "^([^\n]*)\n(.*)$")
    set(name "${CMAKE_MATCH_1}")
    set(names "${CMAKE_MATCH_2}")
    # Catch2 lists a name that starts with # in quotes.
    string(REGEX REPLACE "^\"(#.*)\"$" "\\1" name "${name}")
    # Escaping spaces and punctuation keeps the name from being read as a filter or an option.
    string(REGEX REPLACE "([ -/:-@[-`{-~])" "\\\\\\1" escaped "${name}")
    add_test("${suite}: ${name}" "${program}" --warn NoTests "${escaped}")
    set_tests_properties("${suite}: ${name}" PROPERTIES ${ARGN})
  endwhile()
endfunction()

function(kernelcast_discover_tests suite program)
  set(listing_error "")
  kernelcast_add_cases(${suite} "${program}" "~[slow]~[.]" TIMEOUT 180)
  kernelcast_add_cases(${suite} "${program}" "[slow]" TIMEOUT 1800 LABELS slow)
  # A suite that isn't built or can't start is a failure, but leaves the others free to run.
  if(NOT listing_error STREQUAL "")
    set(name "${suite}: the test program lists its tests")
    add_test("${name}" sh -c "printf '%s\\n' \"$0\"; exit 1" "${program}: ${listing_error}")
  endif()
endfunction()
