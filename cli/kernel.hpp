// The KERNEL of a command line: a source file, a .kernel file, an ID or a published name, with
// whatever is bound to it.
#pragma once

#include <memory>

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "client/session.hpp"

namespace kernelcast::cli {

/// A file's kernel meets the cluster only at `session` or `remote`, so that wrong input is found
/// before one is started.
class NamedKernel {
 public:
  /// Compiles, reads or looks up `request.kernel`, and binds it. `request` outlives this.
  explicit NamedKernel(const Request& request);

  [[nodiscard]] const Definition& definition() const { return definition_; }

  /// Every file that it was made from.
  [[nodiscard]] const std::vector<std::filesystem::path>& inputs() const { return inputs_; }
  /// Why its source was last compiled, if it was given as one.
  [[nodiscard]] const std::optional<SourceHistory>& history() const { return history_; }

  /// Throws an ArgumentError if its parameters' and fields' names can't be relied on.
  void require_names() const;

  /// Puts the kernel's name before any ArgumentError from `check`.
  template <class Check>
  auto checking(Check check) const {
    try {
      return check();
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("{}: {}", definition_.name, error.what()));
    }
  }

  detail::Session& session();
  const std::shared_ptr<const detail::RemoteKernel>& remote();

 private:
  void find_on_cluster();
  void bind(Definer& definer);
  Binding read_binding(const std::string& word);

  const Request& request_;
  Definition definition_;
  std::vector<std::filesystem::path> inputs_;
  std::optional<SourceHistory> history_;
  std::unique_ptr<detail::Session> session_;
  std::shared_ptr<const detail::RemoteKernel> remote_;
};

}  // namespace kernelcast::cli
