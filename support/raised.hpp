// The exception for a Failure whose `raised` is set.
#pragma once

#include <string>
#include <utility>

#include <kernelcast/error.hpp>

namespace kernelcast {

class Raised : public KernelError {
 public:
  Raised(const std::string& message, std::string builtin, std::optional<std::int64_t> row = {})
      : KernelError(message, row), builtin_(std::move(builtin)) {}

  [[nodiscard]] const std::string& builtin() const { return builtin_; }

 private:
  std::string builtin_;
};

}  // namespace kernelcast
