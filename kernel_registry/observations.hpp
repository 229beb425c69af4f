// What a run of the front end saw in the file system, and whether another run would see the same.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "support/bytes.hpp"
#include "support/hash.hpp"

namespace kernelcast {

/// What was asked about a path. Links are followed.
enum class Question : std::uint8_t {
  presence,   ///< The answer is a Presence.
  content,    ///< The answer is `answer_for_content`.
  listing,    ///< The answer is `answer_for_listing`.
  real_path,  ///< The answer is the path without links, or empty.
  build,      ///< Of one of the compiler's own files. The answer is `build_stamp`.
};

/// An empty file stands apart because `__has_embed` tells it from others without reading it.
enum class Presence : char {
  absent = '-',
  folder = 'd',
  file = 'f',
  empty_file = 'e',
  other = '?'
};

/// A device and an inode.
using FileNumber = std::pair<std::uint64_t, std::uint64_t>;

struct Observation {
  Question question = Question::presence;
  std::string path;  ///< As it was asked for: a relative one starts from the current folder.
  std::string answer;
  /// For a presence, the first observed path that leads to the same file, unless it is this one.
  /// `#pragma once` tells a link from a copy.
  std::string same_as;
  /// Asked on the source's behalf, and not to find the system's header folders.
  bool for_source = false;
};

struct Observations {
  std::vector<Observation> seen;
  /// False if the result depends on more than these, such as the time.
  bool repeatable = false;

  [[nodiscard]] Bytes pack() const;
  /// No bytes give observations that aren't repeatable. Throws FormatError.
  static Observations unpack(ByteSpan bytes);
};

inline std::string answer_for(Presence presence) { return {static_cast<char>(presence)}; }
std::string answer_for_content(ByteSpan content);
std::string answer_for_listing(std::vector<std::string> names);

/// Tells the builds of a program or library apart without reading it: by its inode, its size, and
/// the time of the inode's last change, which no tool can set back. Empty if there is no such file.
std::string build_stamp(const std::string& path);

/// Asks the questions again. It reads each file once, so use one for a single moment only.
class Inspector {
 public:
  /// Whether they are repeatable, and all still true.
  bool confirms(const Observations& observations);

  /// Those that are no longer true, each with the answer that it has now.
  std::vector<std::pair<Observation, std::string>> differences(const Observations& observations);

 private:
  struct Finding {
    std::string answer;
    FileNumber file;
  };
  using FirstPaths = std::map<FileNumber, std::string_view>;

  static Finding ask(Question question, const std::string& path);
  const Finding& find(const Observation& observation);
  bool holds(const Observation& observation, FirstPaths& first_paths);

  std::map<std::pair<Question, std::string>, Finding> findings_;
};

}  // namespace kernelcast
