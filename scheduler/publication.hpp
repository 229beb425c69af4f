// A kernel under a name, which outlasts its client and the scheduler's own process.
#pragma once

#include <string>

#include "wire/messages.hpp"

namespace kernelcast::scheduler {

struct Publication {
  std::string name;
  wire::Identity identity;  ///< With the publisher's labels, whatever others call the same kernel.
  Bytes body;
};

class Archive {
 public:
  /// Returns once it would survive a power cut, in place of any other of its name. Throws an Error.
  virtual void save(const Publication& publication) = 0;

 protected:
  ~Archive() = default;
};

}  // namespace kernelcast::scheduler
