// Definitions, and the ways to make one.
#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arguments.hpp"
#include "client/bindable.hpp"
#include "interruptible.hpp"
#include "kernel_registry/cache_folder.hpp"
#include "kernel_registry/definer.hpp"
#include "kernel_registry/native_cache.hpp"
#include "signatures.hpp"
#include "support/origin.hpp"
#include "support/programs.hpp"

namespace kernelcast::python {
namespace {

using namespace nb::literals;

ByteSpan span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

nb::bytes bytes_from(ByteSpan bytes) { return nb::bytes(bytes.data(), bytes.size()); }

/// This process's, for the cache that the environment names now. Needs the GIL.
std::shared_ptr<Definer> current_definer() {
  struct Current {
    Origin origin;
    std::filesystem::path folder;
    std::shared_ptr<Definer> definer;
  };
  // Never destroyed: a compilation may outlast the interpreter, and a fork may copy a held lock.
  static auto* current = new Current;
  if (current->origin.forked()) current = new Current;
  const auto folder = absolute(default_cache_dir());
  if (folder != current->folder) *current = {{}, folder, std::make_shared<Definer>(folder)};
  return current->definer;
}

template <class Work>
Definition with_definer(Work work) {
  const auto definer = current_definer();
  try {
    return run_interruptibly([definer, work = std::move(work)] { return work(*definer); });
  } catch (const nb::python_error&) {
    // The next compilation must not wait behind the one that was given up.
    definer->release_compiler();
    throw;
  }
}

KernelOptions options_from(const nb::dict& given) {
  KernelOptions options;
  const auto read = [&]<class T>(const char* name, T& option) {
    if (given.contains(name) && !nb::try_cast(given[name], option)) {
      throw ArgumentError(
          fmt::format("the option {} can't be {}", name, nb::repr(given[name]).c_str()));
    }
  };
  read("entry", options.entry);
  read("shapes", options.shapes);
  read("setup", options.setup);
  read("defines", options.defines);
  read("include_dirs", options.include_dirs);
  read("libraries", options.libraries);
  read("fast_math", options.fast_math);
  read("openmp", options.openmp);
  read("debug", options.debug);
  read("min_cpu", options.min_cpu);
  return options;
}

Definition define(Source source, const nb::dict& options) {
  return with_definer([source = std::move(source), options = options_from(options)](
                          Definer& definer) { return definer.define(source, options); });
}

Language language_named(std::string_view name) {
  if (name == "c") return Language::c;
  if (name == "cpp") return Language::cpp;
  if (name == "llvm") return Language::llvm;
  throw ArgumentError(
      fmt::format(R"(the language is "{}", but must be "c", "cpp" or "llvm")", name));
}

Definition define_rows(std::string name, nb::handle signature,
                       const std::vector<nb::bytes>& modules, std::vector<std::string> libraries,
                       bool fast_math) {
  std::vector<Bytes> code;
  code.reserve(modules.size());
  for (const nb::bytes& module : modules) code.push_back(Bytes::copy_of(span_of(module)));
  return with_definer([name = std::move(name), signature = signature_from(signature),
                       code = std::move(code),
                       needs = Requirements{std::move(libraries), fast_math}](Definer& definer) {
    return definer.define_rows(name, signature, code, needs);
  });
}

template <class Action>
auto naming_kernel(const Definition& kernel, Action action) {
  try {
    return action();
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", kernel.name, error.what()));
  }
}

Binding binding_for(const Definition& kernel, const std::string& name, nb::handle given) {
  const Port port =
      naming_kernel(kernel, [&] { return detail::find_bindable(kernel.signature, name); });
  const bool takes_kernel = kernel.signature.parameters[port.slot].role == Role::function;
  if (takes_kernel != nb::isinstance<Definition>(given)) {
    throw ArgumentError(fmt::format("{}: {} is {}", kernel.name, name,
                                    takes_kernel
                                        ? "a function pointer: bind it to a kernel or a function"
                                        : "no function pointer: bind it to a value"));
  }
  if (takes_kernel) return {port.slot, nb::cast<Definition>(given)};
  return {port.slot, value_from(kernel.name, port, given)};
}

Definition bind_values(const Definition& kernel, nb::handle values) {
  std::vector<Binding> bindings;
  for (const nb::handle name : values) {
    bindings.push_back(binding_for(kernel, nb::cast<std::string>(name), nb::object(values[name])));
  }
  naming_kernel(kernel, [&] { detail::sort_bindings(kernel.signature, bindings); });
  return with_definer([kernel, bindings = std::move(bindings)](Definer& definer) {
    return definer.bind(kernel, bindings);
  });
}

nb::bytes to_bytes(const Definition& definition) {
  return bytes_from(encode_kernel_file(definition).span());
}

Definition from_bytes(const nb::bytes& content) {
  try {
    return decode_kernel_file(span_of(content));
  } catch (const FormatError& error) {
    throw ArgumentError(fmt::format("can't read a kernel's definition: {}", error.what()));
  }
}

bool equals(const Definition& self, nb::handle other) {
  const Definition* that = nullptr;
  return !other.is_none() && nb::try_cast(other, that) && self.id == that->id &&
         self.packed.labels == that->packed.labels;
}

void bind_class(nb::module_& module) {
  using Self = const Definition&;
  nb::class_<Definition>(module, "Definition", nb::is_weak_referenceable())
      .def_prop_ro("id", [](Self self) { return self.id.hex(); })
      .def_ro("name", &Definition::name)
      .def_prop_ro("signature", [](Self self) { return to_python(self.signature); })
      .def_prop_ro("inputs", [](Self self) { return to_python(inputs_of(self.signature)); })
      .def_prop_ro("results", [](Self self) { return to_python(results_of(self.signature)); })
      .def("describe", [](Self self) { return describe(self.signature); })
      .def("to_bytes", to_bytes)
      .def_static("from_bytes", from_bytes)
      .def("bind", bind_values)
      .def("__eq__", equals, nb::arg().none())
      .def("__hash__",
           [](Self self) {
             return ByteReader(std::as_bytes(std::span(self.id.bytes))).get<std::int32_t>();
           })
      .def("__getstate__", to_bytes)
      .def("__setstate__", [](Definition& self, const nb::bytes& content) {
        new (&self) Definition(from_bytes(content));
      });
}

void bind_shortcut(nb::module_& module) {
  module.def("recall", [](const nb::bytes& text) -> nb::object {
    const Digest key = digest_of(span_of(text));
    const auto content = CacheFolder(default_cache_dir()).load(key.hex() + ".python", key);
    return content ? nb::object(bytes_from(content->span())) : nb::none();
  });
  module.def("remember", [](const nb::bytes& text, const nb::bytes& content) {
    const Digest key = digest_of(span_of(text));
    CacheFolder(default_cache_dir()).store(key.hex() + ".python", key, span_of(content));
  });
}

}  // namespace

void bind_definitions(nb::module_& module) {
  module.attr("version") = version();
  bind_class(module);
  bind_shortcut(module);
  module.def("define_files", [](std::vector<std::filesystem::path> paths, const nb::dict& options) {
    return define(Source::files(std::move(paths)), options);
  });
  module.def(
      "define_text", [](const nb::bytes& code, std::string_view language, const nb::dict& options) {
        return define(Source::text(std::string(text_of(span_of(code))), language_named(language)),
                      options);
      });
  module.def("define_rows", define_rows, "name"_a, "signature"_a, "modules"_a,
             "libraries"_a = std::vector<std::string>(), "fast_math"_a = false);
}

}  // namespace kernelcast::python
