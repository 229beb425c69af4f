#include "cli/kernel.hpp"

#include "cli/cluster.hpp"
#include "cli/output.hpp"
#include "cli/text.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "support/files.hpp"

namespace kernelcast::cli {
namespace {

bool is_id(std::string_view text) {
  return text.size() >= 8 && text.size() <= 64 &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

void refuse_source_options(const Request& request) {
  const KernelOptions& options = request.kernel_options;
  const char* flag = !options.entry.empty()          ? "--entry"
                     : !options.shapes.empty()       ? "--shapes"
                     : !options.defines.empty()      ? "-D"
                     : !options.include_dirs.empty() ? "-I"
                                                     : nullptr;
  if (flag != nullptr) {
    throw ArgumentError(
        fmt::format("{} is for a source file, and {} is compiled already", flag, request.kernel));
  }
}

Definition read_kernel_file(const std::string& path) {
  try {
    return decode_kernel_file(read_file(path).span());
  } catch (const FormatError& error) {
    throw ArgumentError(fmt::format("can't read {}: {}", path, error.what()));
  }
}

}  // namespace

NamedKernel::NamedKernel(const Request& request) : request_(request) {
  const std::string& name = request.kernel;
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(name, error);
  // No kernel's file lacks an ending, so one that is named like an ID doesn't hide that ID.
  if (is_id(name)) {
    refuse_source_options(request);
    find_on_cluster();
  } else if (status.type() == std::filesystem::file_type::not_found) {
    throw ArgumentError(fmt::format(
        "there is no file {}, and it is not a kernel ID, which has 8 to 64 hex digits", name));
  } else if (std::filesystem::is_directory(status)) {
    throw ArgumentError(fmt::format("{} is a folder; name a source or a .kernel file", name));
  } else if (ending_of(name) == ".kernel") {
    refuse_source_options(request);
    definition_ = read_kernel_file(name);
  } else {
    definition_ = CompilerClient().define(Source::file(name), request.kernel_options);
  }
}

void NamedKernel::find_on_cluster() {
  if (!cluster_file_of(request_)) {
    throw ArgumentError(fmt::format(
        "kernel {} is unknown, since an ID is looked up on a cluster and none is named; give "
        "--cluster FILE, or the kernel's source or .kernel file",
        request_.kernel));
  }
  remote_ = session().find(lower_case(request_.kernel));
  definition_ = remote_->definition();
}

void NamedKernel::require_names() const {
  if (remote_ && remote_->labels_conflict()) {
    throw ArgumentError(fmt::format(
        "kernel {} was defined more than once, with different names for its parameters or fields, "
        "so nothing can be matched to it by name; give its source or .kernel file instead",
        request_.kernel));
  }
}

detail::Session& NamedKernel::session() {
  if (!session_) session_ = connect_or_start(request_);
  return *session_;
}

const std::shared_ptr<const detail::RemoteKernel>& NamedKernel::remote() {
  if (!remote_) remote_ = session().add(definition_);
  return remote_;
}

}  // namespace kernelcast::cli
