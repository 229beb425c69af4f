#include "specialization.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "client/bindable.hpp"
#include "dtypes.hpp"
#include "errors.hpp"
#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/dimensions.hpp"
#include "local_kernel.hpp"
#include "local_memo.hpp"
#include "numpy.hpp"
#include "result_buffer.hpp"
#include "results.hpp"
#include "signatures.hpp"

namespace kernelcast::python {
namespace {

/// One value alone, and several as a tuple.
nb::object plain_result(const nb::tuple& values) {
  if (values.empty()) return nb::none();
  return values.size() == 1 ? nb::object(values[0]) : nb::object(values);
}

nb::tuple shape_of(const Specialization& self, std::size_t input, nb::handle argument) {
  if (input >= self.inputs().size()) throw nb::index_error();
  PyObject* const object = argument.ptr();
  const Arguments checked(self.definition().name, self.inputs().subspan(input, 1), {&object, 1},
                          self.broadcasts());
  const std::size_t leading = checked.leading().empty() ? 0 : checked.leading().front();
  const std::span extents(checked.values().front().extents,
                          leading + self.inputs()[input].type.rank);
  nb::list shape;
  for (const std::int64_t extent : extents) shape.append(extent);
  return nb::tuple(shape);
}

}  // namespace

Specialization::Specialization(nb::object definition, nb::object form, bool broadcasts)
    : definition_object_(std::move(definition)),
      form_(std::move(form)),
      definition_(&nb::cast<const Definition&>(definition_object_)),
      broadcasts_(broadcasts),
      inputs_(inputs_of(definition_->signature)),
      results_(results_of(definition_->signature)) {
  for (const Port& result : results_) result_dtypes_.push_back(dtype_of(result.type.element));
}

nb::object Specialization::result_from(ByteSpan payload, std::uint32_t loop_rank,
                                       const std::shared_ptr<void>& owner,
                                       std::span<HandedArray> handed) const {
  ByteReader reader(payload);
  const auto read = [&](std::size_t index) {
    const Type& type = results_[index].type;
    const std::uint32_t rank = type.rank + loop_rank;
    const ValueView value =
        loop_rank == 0 ? unpack_value(reader, type) : unpack_value(reader, {type.element, rank});
    const auto own = std::ranges::find(handed, index, &HandedArray::result);
    if (own != handed.end()) return array_owning(type, result_dtypes_[index], std::move(*own));
    return object_of(type.element, result_dtypes_[index], rank, value, owner);
  };
  if (results_.size() == 1 && form_.is_none()) return read(0);

  const auto values =
      nb::borrow<nb::tuple>(checked(PyTuple_New(static_cast<Py_ssize_t>(results_.size()))));
  for (std::size_t index = 0; index < results_.size(); ++index) {
    PyTuple_SET_ITEM(values.ptr(), static_cast<Py_ssize_t>(index), read(index).release().ptr());
  }
  if (loop_rank != 0) return stacked_result_from(values);
  return form_.is_none() ? plain_result(values) : form_.attr("build")(values);
}

nb::object Specialization::stacked_result_from(const nb::tuple& columns) const {
  return form_.is_none() ? plain_result(columns) : form_.attr("build_stacked")(columns);
}

nb::object Specialization::result_of_row(std::span<const Column> columns, std::int64_t row) const {
  const auto read = [&](std::size_t index) {
    const Type& type = results_[index].type;
    return object_of(type.element, result_dtypes_[index], type.rank, columns[index].row(row),
                     nullptr);
  };
  if (results_.size() == 1 && form_.is_none()) return read(0);
  nb::list values;
  for (std::size_t index = 0; index < results_.size(); ++index) values.append(read(index));
  return form_.is_none() ? plain_result(nb::tuple(values)) : form_.attr("build")(values);
}

nb::object Specialization::call(std::span<PyObject* const> objects, const TaskOptions& options) {
  if (local_ == nullptr) {
    detail::require_bound(*definition_);
    local_ = &LocalKernel::of(definition_->id);
  }
  const Arguments arguments(definition_->name, inputs_, objects, broadcasts_);
  const std::uint32_t loop_rank =
      arguments.leading().empty() ? 0 : std::ranges::max(arguments.leading());
  if (options.memoize.value_or(false)) return call_memoized(arguments, loop_rank, options.threads);

  ResultBuffer packed;
  std::vector<HandedArray> handed;
  run(arguments, options.threads, packed, &handed);
  const ByteSpan results = packed.span();
  return result_from(results, loop_rank,
                     results.size() < large_result_bytes ? nullptr : packed.share(), handed);
}

void Specialization::run(const Arguments& arguments, std::optional<int> threads, ByteSink& packed,
                         std::vector<HandedArray>* handed) {
  CallOutcome outcome;
  try {
    outcome = local_->call(*definition_, arguments, threads, packed, handed);
  } catch (const Error& error) {
    outcome.failure = failure_of(error, FailureKind::compile);
  }
  if (outcome.failure) raise_labelled(std::move(*outcome.failure), arguments);
}

nb::object Specialization::call_memoized(const Arguments& arguments, std::uint32_t loop_rank,
                                         std::optional<int> threads) {
  std::optional<Digest> key;
  try {
    key = local_->memo_key(*definition_, inputs_, arguments);
  } catch (const Error& error) {
    raise_labelled(failure_of(error, FailureKind::compile), arguments);
  }
  const auto compute = [&] {
    ResultBuffer packed;
    run(arguments, threads, packed, nullptr);
    return PackedResults{packed.span(), packed.share()};
  };
  if (!key && PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                               "%s: not memoized, since this process has loaded another version "
                               "of one of its libraries; restart it to use the installed one",
                               definition_->name.c_str()) != 0) {
    throw nb::python_error();
  }
  const PackedResults results = key ? memoized(*key, compute) : compute();
  return result_from(results.bytes, loop_rank, results.owner);
}

nb::object Specialization::outline(std::size_t axes) {
  if (const auto found = outlines_.find(axes); found != outlines_.end()) return found->second;
  nb::object made = nb::module_::import_("kernelcast._outlines")
                        .attr("of_results")(form_, to_python(results()), axes);
  return outlines_.emplace(axes, std::move(made)).first->second;
}

void Specialization::raise_labelled(Failure failure, const Arguments& arguments) const {
  if (failure.kind == FailureKind::argument) {
    const auto leading = arguments.leading();
    std::vector<ValueView> first_row(arguments.values().begin(), arguments.values().end());
    for (std::size_t input = 0; input < leading.size(); ++input) {
      first_row[input].extents += leading[input];
    }
    try {
      const bool has_rows =
          leading.empty() ||
          std::ranges::count(broadcast_shape(inputs_, results_, arguments.values(), leading), 0) ==
              0;
      if (has_rows) Dimensions(definition_->signature).solve(first_row);
    } catch (const ArgumentError& error) {
      failure.message = error.what();
    }
  }
  failure.message = fmt::format("{}: {}", definition_->name, failure.message);
  raise_failure(failure);
}

void Specialization::bind(nb::module_& module) {
  // A cycle passes through the form's own attributes, so there is nothing to clear here.
  const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<Specialization>(self)->form_.ptr());
    return 0;
  };
  const std::array<PyType_Slot, 2> slots{{{Py_tp_traverse, reinterpret_cast<void*>(traverse)}, {}}};
  nb::class_<Specialization>(module, "Specialization", nb::type_slots(slots.data()),
                             nb::is_weak_referenceable())
      .def(nb::init<nb::object, nb::object, bool>(), nb::arg("definition"),
           nb::arg("form").none() = nb::none(), nb::arg("broadcasts") = true)
      .def_ro("definition", &Specialization::definition_object_)
      .def_ro("form", &Specialization::form_)
      .def_ro("broadcasts", &Specialization::broadcasts_)
      .def("shape_of", shape_of, nb::arg("input"), nb::arg("argument").none())
      .def("__call__", [](Specialization& self, const nb::args& arguments) {
        return self.call({PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()}, {});
      });
}

}  // namespace kernelcast::python
