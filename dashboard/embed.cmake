# A script: writes ${output}, which defines assets() as the files in ${folder}.

file(GLOB names RELATIVE "${folder}" "${folder}/*")
set(entries "")
foreach(name IN LISTS names)
  file(READ "${folder}/${name}" content)
  string(APPEND entries "      Asset{\"${name}\", R\"asset(${content})asset\"},\n")
endforeach()

file(WRITE "${output}" "// Made by dashboard/embed.cmake.
#include \"dashboard/assets.hpp\"

#include <array>

namespace kernelcast::dashboard {

// NOLINTBEGIN
std::span<const Asset> assets() {
  static const std::array all{
${entries}  };
  return all;
}
// NOLINTEND

}  // namespace kernelcast::dashboard
")
