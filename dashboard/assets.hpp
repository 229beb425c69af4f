// The files of assets/, which embed.cmake compiles in.
#pragma once

#include <span>
#include <string_view>

namespace kernelcast::dashboard {

struct Asset {
  std::string_view name;
  std::string_view content;
};

std::span<const Asset> assets();

}  // namespace kernelcast::dashboard
