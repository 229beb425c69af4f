#include "kernel_registry/definer.hpp"

#include <algorithm>
#include <ctime>
#include <mutex>
#include <set>

#include <fmt/core.h>

#include "kernel_registry/blocks.hpp"
#include "kernel_registry/circumstances.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/limits.hpp"
#include "kernel_registry/remembered.hpp"
#include "kernel_registry/source_history.hpp"
#include "support/bounded_read.hpp"
#include "support/log.hpp"
#include "support/programs.hpp"
#include "wire/limits.hpp"

namespace kernelcast {
namespace {

using namespace blocks;
using compiler_protocol::DefineRequest;

/// The numbers are the versions of the entries' formats.
constexpr std::string_view define_prefix = "kernelcast define 1";
constexpr std::string_view bind_prefix = "kernelcast bind 1";

constexpr std::size_t max_kernel_file_bytes =
    wire::max_definition_bytes + max_labels_bytes + wire::mebibyte;

bool is_compiled(const Source& source) {
  return source.is_compiled() ||
         (source.paths().size() == 1 && source.paths().front().extension() == ".kernel");
}

Definition read_compiled(const Source& source, const KernelOptions& options) {
  const std::string name = source.is_compiled() ? "the source" : source.paths().front().string();
  if (options != KernelOptions{}) {
    throw ArgumentError(fmt::format(
        "{} is compiled already, so it takes no options; give them when it is compiled", name));
  }
  try {
    if (source.is_compiled()) return decode_kernel_file(bytes_of(source.code()));
    return decode_kernel_file(read_file_within(name, max_kernel_file_bytes).span());
  } catch (const LimitError&) {
    throw;
  } catch (const FormatError& error) {
    throw ArgumentError(fmt::format("{}: {}", name, error.what()));
  } catch (const Error& error) {
    throw ArgumentError(error.what());
  }
}

Digest define_key(const Circumstances& circumstances) {
  Buffer sink(bytes_of(define_prefix));
  pack_circumstances(sink, circumstances);
  return digest_of(sink.span());
}

Digest bind_key(const Circumstances& helper, const Definition& kernel,
                std::span<const Binding> bindings) {
  Buffer sink(bytes_of(bind_prefix));
  const auto put_kernel = [&](const Definition& definition) {
    sink.put(definition.id);
    put_block(sink, definition.packed.labels.span());
  };
  pack_circumstances(sink, helper);
  put_kernel(kernel);
  for (const auto& [slot, to] : bindings) {
    sink.put(slot);
    sink.put(to.index());
    if (const auto* value = std::get_if<Value>(&to)) {
      put_block(sink, std::as_bytes(std::span(value->extents)));
      sink.put(digest_of(value->data.span()));
    } else {
      put_kernel(std::get<Definition>(to));
    }
  }
  return digest_of(sink.span());
}

/// Without `.` and `..`, which build tools would drop by spelling alone: wrongly, after a link.
std::filesystem::path plain_path(const std::filesystem::path& path) {
  std::filesystem::path plain;
  for (const auto& part : path) {
    if (part != ".") plain /= part;
    if (part != "..") continue;
    std::error_code error;
    if (auto real = canonical(plain, error); !error) plain = std::move(real);
  }
  return plain;
}

std::vector<std::filesystem::path> inputs_of(const Source& source, const DefineRequest& request,
                                             const Observations& observations) {
  std::vector<std::filesystem::path> inputs;
  std::set<std::filesystem::path> listed;
  const auto add = [&](const std::filesystem::path& path) {
    auto whole = plain_path(request.folder / path);
    if (listed.insert(whole).second) inputs.push_back(std::move(whole));
  };
  for (const auto& path : source.paths()) add(path);
  for (const Observation& seen : observations.seen) {
    const bool is_file = seen.answer == answer_for(Presence::file) ||
                         seen.answer == answer_for(Presence::empty_file);
    if (seen.for_source && seen.question == Question::presence && is_file) add(seen.path);
  }
  return inputs;
}

DefineRequest least_request() {
  return request_for(Source::text("int f(void) { return 0; }", Language::c), {});
}

/// Empty if there is none, which is no error until something has to be compiled.
std::string find_helper() {
  try {
    return find_program(compiler_protocol::program);
  } catch (const Error&) {
    return {};
  }
}

bool is_from_replaced_compiler(const Observations& observations) {
  return std::ranges::any_of(observations.seen, [](const Observation& seen) {
    return seen.question == Question::build && build_stamp(seen.path) != seen.answer;
  });
}

}  // namespace

struct Definer::State {
  struct Obtained {
    SharedResult result;
    std::optional<SourceHistory> history;  ///< Only if the compiler ran.
  };

  explicit State(const std::filesystem::path& cache_dir) : folder(cache_dir) {}

  Obtained obtain(const DefineRequest& request, bool is_text) {
    const Circumstances helper = helper_now();
    Circumstances circumstances = helper;
    add_circumstances(circumstances, request);
    const Digest key = define_key(circumstances);
    Obtained obtained{defined.find(key)};
    if (!obtained.result) {
      obtained.result = run_front_end(request, helper);
      if (is_unchanged(helper)) defined.add(key, obtained.result);
      obtained.history =
          HistoryEntry(folder, request, is_text).record(circumstances, *obtained.result);
    }
    if (!obtained.result->warnings.empty()) log::warning("{}", obtained.result->warnings);
    return obtained;
  }

  SharedResult run_front_end(const DefineRequest& request, const Circumstances& helper) {
    auto reply = compiler_for(helper)->run_front_end(request);
    if (is_from_replaced_compiler(Observations::unpack(reply.observations.span()))) {
      release_compiler();
      reply = compiler_for(helper)->run_front_end(request);
    }
    return std::make_shared<const CompilerResult>(
        CompilerResult{unpack_definition({std::move(reply.product), std::move(reply.labels)}),
                       std::move(reply.warnings), Observations::unpack(reply.observations.span()),
                       std::time(nullptr)});
  }

  /// A source that includes nothing depends on the compiler's own files alone, as a binding does.
  Observations observe_compiler(const Circumstances& helper) {
    const std::scoped_lock lock(observing);
    if (!Inspector().confirms(compiler_files)) {
      compiler_files = run_front_end(least_request(), helper)->observations;
    }
    return compiler_files;
  }

  Circumstances helper_now() {
    const std::scoped_lock lock(mutex);
    return circumstances_of_helper(program);
  }

  /// Whether a result that was begun under `helper` was surely made under it.
  bool is_unchanged(const Circumstances& helper) {
    std::string found = find_helper();
    const std::scoped_lock lock(mutex);
    program = std::move(found);
    return circumstances_of_helper(program) == helper;
  }

  /// A warm helper keeps the program and the environment that it started with.
  std::shared_ptr<CompilerClient> compiler_for(const Circumstances& helper) {
    const std::scoped_lock lock(mutex);
    if (!compiler || compiler_started_with != helper) {
      compiler = std::make_shared<CompilerClient>();
      compiler_started_with = helper;
    }
    return compiler;
  }

  void release_compiler() {
    const std::scoped_lock lock(mutex);
    compiler.reset();
  }

  CacheFolder folder;
  RememberedResults defined{folder, ".define"};
  RememberedResults bound{folder, ".bind"};

  std::mutex observing;
  Observations compiler_files;

  std::mutex mutex;  ///< Guards the members below.
  std::string program = find_helper();
  std::shared_ptr<CompilerClient> compiler;
  Circumstances compiler_started_with;
};

Definer::Definer(const std::filesystem::path& cache_dir)
    : state_(std::make_unique<State>(cache_dir)) {}

Definer::~Definer() = default;

Definition Definer::define(const Source& source, const KernelOptions& options) {
  if (is_compiled(source)) return read_compiled(source, options);
  return state_->obtain(request_for(source, options), source.is_text()).result->definition;
}

Definer::Outcome Definer::trace(const Source& source, const KernelOptions& options) {
  if (is_compiled(source)) {
    Outcome outcome{read_compiled(source, options)};
    for (const auto& path : source.paths()) outcome.inputs.push_back(absolute(path));
    return outcome;
  }
  const DefineRequest request = request_for(source, options);
  auto [result, history] = state_->obtain(request, source.is_text());
  const bool ran_compiler = history.has_value();
  if (!history) history = HistoryEntry(state_->folder, request, source.is_text()).last();
  if (!history) history = {result->when_s, {"the cache no longer has the reason"}};
  return {result->definition, ran_compiler, inputs_of(source, request, result->observations),
          std::move(history)};
}

Definition Definer::define_rows(const std::string& name, const Signature& signature,
                                std::vector<Bytes> modules, const Requirements& requirements) {
  return state_->compiler_for(state_->helper_now())
      ->define_rows(name, signature, std::move(modules), requirements);
}

Definition Definer::bind(const Definition& kernel, std::span<const Binding> bindings) {
  const Circumstances helper = state_->helper_now();
  const Digest key = bind_key(helper, kernel, bindings);
  if (const auto known = state_->bound.find(key)) return known->definition;
  Observations compiler_files = state_->observe_compiler(helper);
  const auto result = std::make_shared<const CompilerResult>(
      CompilerResult{.definition = state_->compiler_for(helper)->bind(kernel, bindings),
                     .observations = std::move(compiler_files),
                     .when_s = std::time(nullptr)});
  if (state_->is_unchanged(helper)) state_->bound.add(key, result);
  return result->definition;
}

void Definer::release_compiler() { state_->release_compiler(); }

}  // namespace kernelcast
