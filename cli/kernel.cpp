#include "cli/kernel.hpp"

#include "cli/arguments.hpp"
#include "cli/cluster.hpp"
#include "cli/output.hpp"
#include "client/bindable.hpp"
#include "kernel_registry/native_cache.hpp"
#include "wire/names.hpp"

namespace kernelcast::cli {
namespace {

void refuse_source_options(const Request& request) {
  const KernelOptions& options = request.kernel_options;
  const std::initializer_list<std::pair<bool, const char*>> flags{
      {!options.entry.empty(), "--entry"},    {!options.shapes.empty(), "--shapes"},
      {!options.setup.empty(), "--setup"},    {!request.more_sources.empty(), "--source"},
      {!options.defines.empty(), "-D"},       {!options.include_dirs.empty(), "-I"},
      {!options.libraries.empty(), "-l"},     {options.fast_math, "--fast-math"},
      {options.openmp, "--openmp"},           {options.debug, "--debug"},
      {!options.min_cpu.empty(), "--min-cpu"}};
  for (const auto& [given, flag] : flags) {
    if (!given) continue;
    throw ArgumentError(
        fmt::format("{} is for a source file, and {} is compiled already", flag, request.kernel));
  }
}

Source source_of(const Request& request) {
  const std::string& name = request.kernel;
  std::error_code ignored;
  const auto status = std::filesystem::status(name, ignored);
  if (status.type() == std::filesystem::file_type::not_found) {
    throw ArgumentError(fmt::format(
        "there is no file {}, and it is not a kernel ID, which has 8 to 64 hex digits", name));
  }
  if (std::filesystem::is_directory(status)) {
    throw ArgumentError(fmt::format("{} is a folder; name a source or a .kernel file", name));
  }
  if (ending_of(name) == ".kernel") refuse_source_options(request);
  std::vector<std::filesystem::path> paths{name};
  paths.insert(paths.end(), request.more_sources.begin(), request.more_sources.end());
  return Source::files(std::move(paths));
}

}  // namespace

NamedKernel::NamedKernel(const Request& request) : request_(request) {
  Definer definer(default_cache_dir());
  // No kernel's file lacks an ending, and no name or ID has one.
  if (wire::is_id_prefix(request.kernel) || wire::is_published_name(request.kernel)) {
    refuse_source_options(request);
    find_on_cluster();
  } else {
    auto outcome = definer.trace(source_of(request), request.kernel_options);
    definition_ = std::move(outcome.definition);
    inputs_ = std::move(outcome.inputs);
    history_ = std::move(outcome.history);
  }
  if (!request.bindings.empty()) bind(definer);
}

void NamedKernel::find_on_cluster() {
  if (!cluster_file_of(request_)) {
    throw ArgumentError(
        fmt::format("kernel {} is unknown, since an ID or a name is looked up on a cluster and "
                    "none is named; give "
                    "--cluster FILE, or the kernel's source or .kernel file",
                    request_.kernel));
  }
  remote_ = session().registry().find(request_.kernel);
  definition_ = remote_->definition();
}

Binding NamedKernel::read_binding(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos)
    throw ArgumentError(fmt::format("--bind {} is not NAME=ARG", word));
  const Signature& signature = definition_.signature;
  const Port port = detail::find_bindable(signature, word.substr(0, equals));
  const std::string text = word.substr(equals + 1);
  if (signature.parameters[port.slot].role != Role::function) {
    std::error_code ignored;
    if (port.type.rank > 0 && !port.type.is_string() &&
        std::filesystem::is_regular_file(text, ignored)) {
      inputs_.push_back(std::filesystem::absolute(text));
    }
    return {port.slot, read_input(signature, port, text)};
  }
  const Request callee_request{.cluster_file = request_.cluster_file, .kernel = text};
  const NamedKernel callee(callee_request);
  inputs_.insert(inputs_.end(), callee.inputs().begin(), callee.inputs().end());
  return {port.slot, callee.definition()};
}

void NamedKernel::bind(Definer& definer) {
  require_names();
  std::vector<Binding> bindings;
  checking([&] {
    for (const std::string& word : request_.bindings) bindings.push_back(read_binding(word));
    detail::sort_bindings(definition_.signature, bindings);
  });
  definition_ = definer.bind(definition_, bindings);
  remote_.reset();
}

void NamedKernel::require_names() const {
  if (remote_) remote_->require_names();
}

detail::Session& NamedKernel::session() {
  if (!session_) session_ = connect_or_start(request_);
  return *session_;
}

const std::shared_ptr<const detail::RemoteKernel>& NamedKernel::remote() {
  if (!remote_) remote_ = session().registry().add(definition_);
  return remote_;
}

}  // namespace kernelcast::cli
