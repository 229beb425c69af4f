// Records all that Clang and its driver learn from the file system during one define.
//
// Make one for each define. For every run of Clang in it, give the driver and the compiler the file
// system from `wrap`, and call `watch` before the source is parsed. `pack` also serves if Clang
// never ran, as for LLVM IR.
#pragma once

#include <memory>

#include <llvm/ADT/IntrusiveRefCntPtr.h>

#include "support/bytes.hpp"

namespace clang {
class CompilerInstance;
}
namespace llvm::vfs {
class FileSystem;
}

namespace kernelcast::compiler {

class ObservedFiles {
 public:
  ObservedFiles();

  /// Begins a run of Clang. `real` is the host's file system, without the embedded headers.
  llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> wrap(
      llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> real);

  /// Follows the preprocessor, to learn whether the source looks for any file, and whether it uses
  /// `__DATE__`, `__TIME__` or `__TIMESTAMP__`.
  void watch(clang::CompilerInstance& compiler);

  /// Packed Observations, which also say which build of the compiler this is.
  [[nodiscard]] Bytes pack() const;

  class Record;

 private:
  std::shared_ptr<Record> record_;
};

}  // namespace kernelcast::compiler
