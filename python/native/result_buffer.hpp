// Where a call in this process puts its results.
#pragma once

#include <memory>

#include "support/bytes.hpp"

namespace kernelcast::python {

/// Fresh pages cost more than most kernels that fill them. So the last large block that was freed
/// is kept for the next call, and new ones ask for huge pages, as NumPy's do.
class ResultBuffer final : public ByteSink {
 public:
  ResultBuffer() = default;
  ~ResultBuffer() = default;

  /// Keeps the bytes where they are, for arrays that outlive this. Nothing may be added afterwards.
  std::shared_ptr<void> share();

 private:
  void grow(std::size_t capacity) override;

  Buffer block_;  ///< Its size is this sink's capacity.
};

}  // namespace kernelcast::python
