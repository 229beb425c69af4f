// A definition with what Python needs to call it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <kernelcast/types.hpp>

#include "bindings.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/handed_array.hpp"
#include "support/failure.hpp"
#include "wire/column.hpp"

namespace kernelcast::python {

class Arguments;
class LocalKernel;

class Specialization {
 public:
  /// `form` is None, or a `kernelcast._code.Form`.
  Specialization(nb::object definition, nb::object form, bool broadcasts);

  static void bind(nb::module_& module);

  [[nodiscard]] const Definition& definition() const { return *definition_; }
  [[nodiscard]] std::span<const Port> inputs() const { return inputs_; }
  [[nodiscard]] std::span<const Port> results() const { return results_; }
  [[nodiscard]] bool broadcasts() const { return broadcasts_; }

  /// What the caller gets for one call's packed results, each of which has `loop_rank` extra axes.
  /// `owner` is as for `object_of`. Each of `handed` replaces its result, and gives up its block.
  [[nodiscard]] nb::object result_from(ByteSpan payload, std::uint32_t loop_rank,
                                       const std::shared_ptr<void>& owner,
                                       std::span<HandedArray> handed = {}) const;
  /// Likewise for a map, from one object for each result.
  [[nodiscard]] nb::object stacked_result_from(const nb::tuple& columns) const;
  /// One row of a map's columns, copied, as a task would give it.
  [[nodiscard]] nb::object result_of_row(std::span<const Column> columns, std::int64_t row) const;

  /// Runs in this process, with one argument for each input. It heeds `threads` and `memoize`.
  nb::object call(std::span<PyObject* const> objects, const TaskOptions& options);

  /// The `Outline` of a result with `axes` extra axes, which for a map is the one of its rows.
  nb::object outline(std::size_t axes);

 private:
  void run(const Arguments& arguments, std::optional<int> threads, ByteSink& packed,
           std::vector<HandedArray>* handed);
  nb::object call_memoized(const Arguments& arguments, std::uint32_t loop_rank,
                           std::optional<int> threads);
  /// As a client would report it. The loaded code has no labels.
  [[noreturn]] void raise_labelled(Failure failure, const Arguments& arguments) const;

  nb::object definition_object_;
  nb::object form_;
  const Definition* definition_;
  bool broadcasts_;
  std::vector<Port> inputs_;
  std::vector<Port> results_;
  std::vector<nb::object> result_dtypes_;
  std::map<std::size_t, nb::object> outlines_;
  LocalKernel* local_ = nullptr;  ///< From its first call on.
};

}  // namespace kernelcast::python
