#include "kernel_registry/compiler/observed_files.hpp"

#include <filesystem>
#include <map>
#include <optional>
#include <thread>

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <link.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/compiler/watchdog.hpp"
#include "kernel_registry/limits.hpp"
#include "kernel_registry/observations.hpp"

namespace kernelcast::compiler {

namespace vfs = llvm::vfs;

class ObservedFiles::Record {
 public:
  /// Two answers to one question mean that a file changed while Clang ran.
  void note(Question question, const std::string& path, const std::string& answer,
            std::optional<FileNumber> file = std::nullopt) {
    source_looks = source_looks || in_source;
    const auto [place, is_new] = places_.try_emplace({question, path}, seen.size());
    if (is_new) seen.push_back({question, path, answer, first_path_to(file, path)});
    Observation& observation = seen[place->second];
    observation.for_source = observation.for_source || in_source;
    if (observation.answer != answer) repeatable = false;
  }

  void note_status(const std::string& path, const llvm::ErrorOr<vfs::Status>& status) {
    if (!status) return note(Question::presence, path, answer_for(Presence::absent));
    Presence presence = status->isDirectory() ? Presence::folder : Presence::other;
    if (status->isRegularFile()) {
      presence = status->getSize() == 0 ? Presence::empty_file : Presence::file;
    }
    const auto id = status->getUniqueID();
    note(Question::presence, path, answer_for(presence), FileNumber{id.getDevice(), id.getFile()});
  }

  std::vector<Observation> seen;
  bool repeatable = true;
  bool in_source = false;     ///< Clang is set up, so what it asks now is for the source.
  bool source_looks = false;  ///< The source asked for some file, found or not.
  bool watched = false;

 private:
  std::string first_path_to(const std::optional<FileNumber>& file, const std::string& path) {
    if (!file) return {};
    const auto [first, is_first] = first_paths_.try_emplace(*file, path);
    return is_first ? std::string() : first->second;
  }

  std::map<std::pair<Question, std::string>, std::size_t> places_;
  std::map<FileNumber, std::string> first_paths_;
};

namespace {

using SharedRecord = std::shared_ptr<ObservedFiles::Record>;

std::vector<Observation> observe_own_files() noexcept {
  std::error_code ignored;
  std::vector<Observation> files{{Question::build,
                                  std::filesystem::read_symlink("/proc/self/exe", ignored),
                                  build_stamp("/proc/self/exe")}};
  const auto add_if_llvm = [](dl_phdr_info* library, std::size_t, void* list) {
    const llvm::StringRef name = llvm::sys::path::filename(library->dlpi_name);
    if (name.starts_with("libLLVM") || name.starts_with("libclang")) {
      static_cast<std::vector<Observation>*>(list)->push_back(
          {Question::build, library->dlpi_name, build_stamp(library->dlpi_name)});
    }
    return 0;
  };
  ::dl_iterate_phdr(add_if_llvm, &files);
  return files;
}

/// Taken at the start, so that a helper which outlives an upgrade doesn't pass for the new one.
const std::vector<Observation> own_files = observe_own_files();

/// Such as /dev/zero.
bool is_endless(const vfs::Status& status) {
  return status.getType() == llvm::sys::fs::file_type::character_file &&
         !llvm::sys::fs::equivalent(status.getName(), "/dev/null");
}

/// Opening a pipe waits for a writer. Ticks are counted, so a suspension isn't.
void limit_wait_for_writer(const std::stop_token& stop, const std::string& pipe) {
  constexpr std::chrono::seconds limit(10);
  constexpr std::chrono::milliseconds tick(10);
  for (auto waited = tick; !stop.stop_requested(); waited += tick) {
    if (waited > limit) {
      exit_over_limit(std::to_string(limit.count()) + " s for a writer to open the pipe " + pipe);
    }
    std::this_thread::sleep_for(tick);
  }
}

class RecordingFile final : public vfs::File {
 public:
  RecordingFile(std::unique_ptr<vfs::File> file, std::string path, SharedRecord record)
      : file_(std::move(file)), path_(std::move(path)), record_(std::move(record)) {}

  llvm::ErrorOr<vfs::Status> status() override { return file_->status(); }
  llvm::ErrorOr<std::string> getName() override { return file_->getName(); }
  std::error_code close() override { return file_->close(); }

  /// The file is copied and not mapped, so what is hashed is what Clang goes on to read.
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name,
                                                               std::int64_t size, bool,
                                                               bool) override {
    const auto kind = status();
    if (kind && (kind->getSize() > max_source_bytes || is_endless(*kind))) {
      exit_over_limit(describe_size(max_source_bytes) + " for one file, with " + path_);
    }
    auto buffer = file_->getBuffer(name, size, true, true);
    if (!buffer || !kind || !kind->isRegularFile()) record_->repeatable = false;
    if (buffer) {
      record_->note(Question::content, path_, answer_for_content(bytes_of((*buffer)->getBuffer())));
    }
    return buffer;
  }

 private:
  std::unique_ptr<vfs::File> file_;
  std::string path_;
  SharedRecord record_;
};

/// Goes through a folder's entries as they were when they were recorded.
class Listing final : public vfs::detail::DirIterImpl {
 public:
  explicit Listing(std::vector<vfs::directory_entry> entries) : entries_(std::move(entries)) {
    advance();
  }

  std::error_code increment() override {
    advance();
    return {};
  }

 private:
  void advance() {
    CurrentEntry = next_ < entries_.size() ? entries_[next_++] : vfs::directory_entry();
  }

  std::vector<vfs::directory_entry> entries_;
  std::size_t next_ = 0;
};

class RecordingFileSystem final : public vfs::ProxyFileSystem {
 public:
  RecordingFileSystem(llvm::IntrusiveRefCntPtr<vfs::FileSystem> real, SharedRecord record)
      : ProxyFileSystem(std::move(real)), record_(std::move(record)) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    auto found = ProxyFileSystem::status(path);
    record_->note_status(path.str(), found);
    return found;
  }

  bool exists(const llvm::Twine& path) override { return static_cast<bool>(status(path)); }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    std::jthread timer;
    if (const auto kind = ProxyFileSystem::status(path);
        kind && kind->getType() == llvm::sys::fs::file_type::fifo_file) {
      timer = std::jthread(limit_wait_for_writer, path.str());
    }
    auto file = ProxyFileSystem::openFileForRead(path);
    if (!file) {
      // Nothing would notice when a file that is there becomes readable.
      if (status(path)) record_->repeatable = false;
      return file;
    }
    record_->note_status(path.str(), (*file)->status());
    return std::make_unique<RecordingFile>(std::move(*file), path.str(), record_);
  }

  vfs::directory_iterator dir_begin(const llvm::Twine& folder, std::error_code& error) override {
    std::vector<vfs::directory_entry> entries;
    std::vector<std::string> names;
    for (vfs::directory_iterator entry = ProxyFileSystem::dir_begin(folder, error), end;
         !error && entry != end; entry.increment(error)) {
      entries.push_back(*entry);
      names.push_back(llvm::sys::path::filename(entry->path()).str());
    }
    record_->note(Question::listing, folder.str(), answer_for_listing(std::move(names)));
    return {std::make_shared<Listing>(std::move(entries))};
  }

  std::error_code getRealPath(const llvm::Twine& path, llvm::SmallVectorImpl<char>& real) override {
    const auto error = ProxyFileSystem::getRealPath(path, real);
    record_->note(Question::real_path, path.str(),
                  error ? std::string() : std::string(real.begin(), real.end()));
    return error;
  }

 private:
  SharedRecord record_;
};

/// A search that ends among the embedded headers never reaches the real file system, yet a folder
/// that is missing now could come before them later.
class SourceWatcher final : public clang::PPCallbacks {
 public:
  explicit SourceWatcher(SharedRecord record) : record_(std::move(record)) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token&, llvm::StringRef, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef, llvm::StringRef,
                          llvm::StringRef, const clang::Module*, bool,
                          clang::SrcMgr::CharacteristicKind) override {
    record_->source_looks = true;
  }

  void MacroExpands(const clang::Token& token, const clang::MacroDefinition& macro,
                    clang::SourceRange, const clang::MacroArgs*) override {
    if (!macro.getMacroInfo()->isBuiltinMacro()) return;
    const llvm::StringRef name = token.getIdentifierInfo()->getName();
    if (name == "__DATE__" || name == "__TIME__" || name == "__TIMESTAMP__") {
      record_->repeatable = false;
    } else if (name.starts_with("__has_include") || name == "__has_embed") {
      record_->source_looks = true;
    }
  }

 private:
  SharedRecord record_;
};

/// Clang attaches this once it has chosen its header folders.
class Attachment final : public clang::DependencyCollector {
 public:
  explicit Attachment(SharedRecord record) : record_(std::move(record)) {}

  void attachToPreprocessor(clang::Preprocessor& preprocessor) override {
    record_->watched = true;
    record_->in_source = true;
    preprocessor.addPPCallbacks(std::make_unique<SourceWatcher>(record_));
  }

 private:
  SharedRecord record_;
};

}  // namespace

ObservedFiles::ObservedFiles() : record_(std::make_shared<Record>()) {}

llvm::IntrusiveRefCntPtr<vfs::FileSystem> ObservedFiles::wrap(
    llvm::IntrusiveRefCntPtr<vfs::FileSystem> real) {
  record_->in_source = false;
  return llvm::makeIntrusiveRefCnt<RecordingFileSystem>(std::move(real), record_);
}

void ObservedFiles::watch(clang::CompilerInstance& compiler) {
  compiler.addDependencyCollector(std::make_shared<Attachment>(record_));
}

Bytes ObservedFiles::pack() const {
  Observations observations{own_files,
                            record_->repeatable && (record_->watched || record_->seen.empty())};
  // Where the headers are is nothing to a source that looks for none.
  if (record_->source_looks) {
    observations.seen.insert(observations.seen.end(), record_->seen.begin(), record_->seen.end());
  }
  return observations.pack();
}

}  // namespace kernelcast::compiler
