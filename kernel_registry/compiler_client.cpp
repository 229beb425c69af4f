#include "kernel_registry/compiler_client.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <optional>

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernel_registry/compile_allowance.hpp"
#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/limits.hpp"
#include "kernel_registry/signature_codec.hpp"
#include "support/bounded_read.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"

namespace kernelcast {
namespace {

namespace protocol = compiler_protocol;

constexpr std::size_t max_last_words_bytes = 2000;
constexpr std::chrono::seconds exit_limit(2);

Language language_of(const std::filesystem::path& path) {
  const auto ending = path.extension();
  if (ending == ".c") return Language::c;
  if (ending == ".cpp" || ending == ".cc" || ending == ".cxx") return Language::cpp;
  if (ending == ".ll" || ending == ".bc") return Language::llvm;
  if (ending == ".kernel") {
    throw ArgumentError(
        fmt::format("{} is compiled already, so it can't be one of several sources; name it alone",
                    path.string()));
  }
  throw ArgumentError(fmt::format(
      "can't tell the language of {}: a source file ends in .c, .cpp, .cc, .cxx, .ll or .bc",
      path.string()));
}

protocol::SourceText read_source(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw ArgumentError(fmt::format("{} is a folder; name a source file in it", path.string()));
  }
  const Language language = language_of(path);
  try {
    return {path, std::string(text_of(read_file_within(path, max_source_bytes).span())), language};
  } catch (const LimitError&) {
    throw;
  } catch (const Error& error) {
    throw ArgumentError(error.what());
  }
}

protocol::BindRequest::Argument argument_for(const Binding& binding) {
  if (const auto* value = std::get_if<Value>(&binding.to))
    return {binding.slot, value->extents, value->data};
  const PackedDefinition& callee = std::get<Definition>(binding.to).packed;
  return {.slot = binding.slot, .callee_body = callee.body, .callee_labels = callee.labels};
}

protocol::Reply warned(protocol::Reply reply) {
  if (!reply.warnings.empty()) log::warning("{}", reply.warnings);
  return reply;
}

/// Whether a process that ended so did it to itself, and so would again.
bool is_own_fault(const ExitStatus& status) {
  constexpr std::array faults{SIGSEGV, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
  return status.code == protocol::fatal_error_status ||
         std::ranges::find(faults, status.signal) != faults.end();
}

/// One run of the helper program.
class Helper {
 public:
  Helper() : Helper(socket_pair(SOCK_STREAM)) {}

  /// False too in a forked copy of the owner, which must not share its helper.
  bool usable() { return owner_ == ::getpid() && !process_.poll(); }

  /// Empty if the helper is gone, or was hung up on.
  std::optional<protocol::Reply> ask(const protocol::Request& request) {
    if (!protocol::send(socket_.get(), request)) return std::nullopt;
    return protocol::receive_reply(socket_.get());
  }

  [[nodiscard]] pid_t pid() const { return process_.pid(); }

  /// May be called during `ask`, from another thread.
  void hang_up() const {
    if (owner_ == ::getpid()) ::shutdown(socket_.get(), SHUT_RDWR);
  }

  [[noreturn]] void throw_why_gone() {
    const auto status = process_.wait_for(exit_limit).value_or(ExitStatus{0, SIGKILL});
    const std::string words = last_words();
    if (const auto start = words.rfind(compile_limit_heading);
        status.code == protocol::over_limit_status && start != std::string::npos) {
      throw LimitError(words.substr(start));
    }
    if (!is_own_fault(status)) {
      throw CompilerInterrupted(
          fmt::format("the compiler was stopped by {}{}", status.describe(), words));
    }
    if (status.signal == 0) throw CompileError("the compiler can't compile this kernel" + words);
    throw CompileError(
        fmt::format("the compiler crashed on this kernel with {}{}", status.describe(), words));
  }

 private:
  explicit Helper(std::pair<Descriptor, Descriptor> ends)
      : socket_(std::move(ends.first)),
        process_({.program = find_program(protocol::program),
                  .arguments = {"--serve", protocol::version, std::to_string(owner_)},
                  .descriptors = {{STDOUT_FILENO, output_.get()},
                                  {STDERR_FILENO, output_.get()},
                                  {protocol::socket_fd, ends.second.get()}},
                  .own_process_group = true}) {}

  /// The end of what the helper printed, after a colon; or nothing.
  [[nodiscard]] std::string last_words() const {
    ::lseek(output_.get(), 0, SEEK_SET);
    const Buffer output = read_all(output_.get(), "the compiler's output");
    std::string_view words = text_of(output.span());
    words = words.substr(0, words.find_last_not_of('\n') + 1);
    words.remove_prefix(words.size() - std::min(words.size(), max_last_words_bytes));
    return words.empty() ? "" : fmt::format(": {}", words);
  }

  pid_t owner_ = ::getpid();
  Descriptor output_ = memory_file("compiler output");
  Descriptor socket_;
  Process process_;
};

}  // namespace

protocol::DefineRequest request_for(const Source& source, const KernelOptions& options) {
  std::error_code ignored;
  protocol::DefineRequest request{
      .folder = std::filesystem::current_path(ignored),
      .entry = options.entry,
      .shapes = options.shapes,
      .setup = options.setup,
      .defines = options.defines,
      .include_dirs = {options.include_dirs.begin(), options.include_dirs.end()},
      .requirements = {options.libraries, options.fast_math, options.openmp, options.debug,
                       options.min_cpu}};
  if (source.is_text() && source.code().size() > max_source_bytes) {
    throw LimitError(
        fmt::format("the source is larger than its limit of {} bytes", max_source_bytes));
  }
  if (source.is_text()) request.sources.push_back({"<source>", source.code(), source.language()});
  for (const auto& path : source.paths()) request.sources.push_back(read_source(path));
  if (request.sources.empty()) throw ArgumentError("a kernel needs at least one source file");
  return request;
}

struct CompilerClient::State {
  protocol::Reply call(protocol::Request request) {
    request.allowance = compile_allowance();
    const std::scoped_lock my_turn(turn);
    start_helper();
    std::optional<protocol::Reply> reply;
    try {
      reply = helper->ask(request);
    } catch (...) {
      // Half a message may be left in the socket.
      take_helper();
      throw;
    }
    if (!reply) {
      const auto gone = take_helper();
      if (const std::scoped_lock lock(guard); interrupted) throw_interrupted();
      gone->throw_why_gone();
    }
    if (reply->last) take_helper();
    if (reply->error && reply->over_limit) throw LimitError(*reply->error);
    if (reply->error) throw CompileError(*reply->error);
    return std::move(*reply);
  }

  void start_helper() {
    const std::scoped_lock lock(guard);
    if (interrupted) throw_interrupted();
    if (helper && helper->usable()) return;
    helper.reset();
    try {
      helper = std::make_unique<Helper>();
    } catch (const Error& error) {
      throw CompilerInterrupted(error.what());
    }
  }

  std::unique_ptr<Helper> take_helper() {
    const std::scoped_lock lock(guard);
    return std::move(helper);
  }

  [[noreturn]] static void throw_interrupted() {
    throw CompilerInterrupted("the compiler was stopped, since its owner is shutting down");
  }

  std::mutex turn;   ///< Held for a whole call.
  std::mutex guard;  ///< Held briefly, by `interrupt` and to change the members below.
  std::unique_ptr<Helper> helper;
  bool interrupted = false;
};

CompilerClient::CompilerClient() : state_(std::make_unique<State>()) {}
CompilerClient::~CompilerClient() = default;

Definition CompilerClient::define(const Source& source, const KernelOptions& options) {
  auto reply = warned(run_front_end(request_for(source, options)));
  return unpack_definition({std::move(reply.product), std::move(reply.labels)});
}

protocol::Reply CompilerClient::run_front_end(const protocol::DefineRequest& request) {
  return state_->call({.define = request});
}

Definition CompilerClient::define_rows(const std::string& name, const Signature& signature,
                                       std::vector<Bytes> modules,
                                       const Requirements& requirements) {
  Buffer packed;
  pack_signature(packed, signature);
  auto reply =
      state_->call({.rows = protocol::RowsRequest{std::move(modules), Bytes::copy_of(packed.span()),
                                                  name, labels_of(signature), requirements}});
  return unpack_definition({std::move(reply.product), std::move(reply.labels)});
}

Definition CompilerClient::bind(const Definition& kernel, std::span<const Binding> bindings) {
  protocol::BindRequest request{kernel.packed.body, kernel.packed.labels};
  for (const Binding& binding : bindings) request.arguments.push_back(argument_for(binding));
  auto reply = warned(state_->call({.bind = std::move(request)}));
  return unpack_definition({std::move(reply.product), std::move(reply.labels)});
}

Bytes CompilerClient::build(const Bytes& body, const std::string& cpu) {
  return warned(state_->call({.build = protocol::BuildRequest{body, cpu}})).product;
}

void CompilerClient::interrupt() {
  const std::scoped_lock lock(state_->guard);
  state_->interrupted = true;
  if (state_->helper) state_->helper->hang_up();
}

std::optional<pid_t> CompilerClient::helper_pid() const {
  const std::scoped_lock lock(state_->guard);
  return state_->helper ? std::optional(state_->helper->pid()) : std::nullopt;
}

}  // namespace kernelcast
