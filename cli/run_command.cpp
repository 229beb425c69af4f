// `kernelcast run`: one task.
#include <algorithm>

#include <fmt/core.h>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/result_file.hpp"
#include "cli/task_report.hpp"
#include "client/bindable.hpp"
#include "kernel_registry/dimensions.hpp"

namespace kernelcast::cli {

Exit run_command(const Request& request) {
  const auto file = ResultFile::at(request.output);
  NamedKernel kernel(request);
  detail::require_bound(kernel.definition());
  const Signature& signature = kernel.definition().signature;
  const std::vector<Port> ports = results_of(signature);
  if (std::ranges::any_of(inputs_of(signature), [](const Port& port) {
        return port.type.element.kind == Kind::record;
      })) {
    kernel.require_names();
  }

  std::vector<Value> arguments;
  std::vector<ValueView> views;
  kernel.checking([&] {
    if (file) check_task_format(ports, file->format());
    arguments = read_positional(signature, request.arguments);
    for (const Value& argument : arguments) views.push_back(argument.view());
    Dimensions(signature).solve(views);
  });

  const auto job = kernel.session().submit(kernel.remote(), views, request.task_options);
  arguments.clear();
  show_printed(job->output());
  std::vector<Column> columns;
  for (const Value& value : job->values()) {
    columns.push_back(Column::whole(value.type(), value.view()));
  }
  const Results results{ports, columns};

  const bool saved = file && file->save([&] { return task_file(results, file->format()); });
  if (request.json) {
    print(fmt::format("{{\"kernel\": \"{}\", \"result\": {}, \"timing\": {}}}\n",
                      kernel.definition().id.hex(), task_json(results), json_of(job->timing())));
  } else if (!saved) {
    print(task_text(results));
  }
  return file && !saved ? Exit::wrong_use : Exit::done;
}

}  // namespace kernelcast::cli
