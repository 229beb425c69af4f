// The `kernelcast` program: its commands' flags and help, and the exit status for each error.
#include <algorithm>
#include <cmath>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/commands.hpp"
#include "cli/numbers.hpp"
#include "cli/output.hpp"
#include "support/programs.hpp"

namespace kernelcast::cli {
namespace {

constexpr const char* program_help = R"(Examples:
  kernelcast run norm.c --shapes 'x[n]' '[3,4]'
  kernelcast map model.c sweep.csv steps=1000 -o results.csv
  kernelcast status --cluster state/cluster.json

`kernelcast COMMAND --help` says more about each command.

Exit status: 0 done, 1 a task or compilation failed, 2 wrong use or input,
3 the cluster can't be reached.)";

constexpr const char* compile_help = R"(Examples:
  kernelcast compile stats.cpp --entry median
  kernelcast compile norm.c --shapes 'x[n]' -o norm.kernel)";

constexpr const char* run_help = R"(Examples:
  kernelcast run hypot.c 3 -4
  kernelcast run norm.c --shapes 'x[n]' '[3,4]'
  kernelcast run smooth.cpp signal.npy 5 -o smooth.npy
  kernelcast run price.c '{"spot": 100, "strike": 95}' --json
  kernelcast run shout.cpp -- --text-that-starts-with-a-dash

With no cluster named, an embedded one is started on this host.)";

constexpr const char* map_help = R"(Examples:
  kernelcast map model.c sweep.csv -o results.csv
  kernelcast map price.cpp book.csv curve=rates.npy rate=0.03 --timeout 5

Columns are matched to parameters and struct fields by name. The output has the
table's columns, then the result's, then `error`. A row that fails stops no other.
With no cluster named, an embedded one is started on this host.)";

constexpr const char* publish_help = R"(Examples:
  kernelcast publish norm.c --shapes 'x[n]'
  kernelcast run norm '[3,4]'

It prints the ID. Publishing under the same name again replaces the kernel.)";

constexpr const char* explain_help = R"(Examples:
  kernelcast explain model.c -D FAST
  kernelcast explain norm --cluster state/cluster.json)";

constexpr const char* cache_help = R"(Examples:
  kernelcast cache
  kernelcast cache verify
  kernelcast cache prune --max-size 200M)";

std::string check_not_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

/// Reads a flag's number as an ARG's is read.
template <class T>
T number_of(const char* flag, const std::string& text, Kind kind) {
  T number{};
  try {
    read_number(text, kind, reinterpret_cast<std::byte*>(&number));
  } catch (const ArgumentError& error) {
    throw CLI::ValidationError(flag, error.what());
  }
  return number;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("kernelcast {}", version()));
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.group("Commands");
    app_.require_subcommand(0, 1);
    add_common_flags(app_);

    CLI::App& compile = add("compile", "Print a kernel's ID; needs no cluster", compile_command);
    add_kernel(compile);
    add_output(compile, "Save the definition in this .kernel file");
    compile
        .add_option("--depfile", request_.depfile,
                    "List the files that OUT depends on, for Make or Ninja")
        ->needs("-o")
        ->type_name("FILE");
    compile.footer(compile_help);

    CLI::App& run = add("run", "Run one task, and print its result", run_command);
    add_kernel(run);
    add_arguments(run, "ARG", "A number, a string, JSON, or a .npy or .csv file");
    add_task_flags(run);
    run.footer(run_help);

    CLI::App& map = add("map", "Call a kernel for each row of a table", map_command);
    add_kernel(map);
    map.add_option("TABLE", request_.table, "A CSV file with a header")->required()->type_name("");
    add_arguments(map, "NAME=ARG", "A value for all rows");
    add_task_flags(map);
    map.footer(map_help);

    add_keeping_commands();
    add("status", "Show a cluster's workers, kernels and tasks", status_command);
    add("stop", "End a cluster's scheduler and workers", stop_command);
    app_.footer(program_help);
  }

  Exit run(std::span<char*> words) {
    try {
      app_.parse(take_arguments(words));
    } catch (const CLI::Success& success) {
      std::ostringstream text;
      app_.exit(success, text);
      print(text.str());
      return Exit::done;
    } catch (const CLI::ParseError& error) {
      throw ArgumentError(fmt::format("{}; see `{} --help`", error.what(), name_of(*current_)));
    }
    if (current_ == &app_) throw ArgumentError("a command is needed\n\n" + app_.help());
    return commands_.at(current_)(request_);
  }

 private:
  using Command = Exit (*)(const Request&);

  static std::string name_of(const CLI::App& app) {
    return app.get_parent() == nullptr ? app.get_name() : "kernelcast " + app.get_name();
  }

  CLI::App& add(const char* name, const char* summary, Command command) {
    CLI::App* app = app_.add_subcommand(name, summary);
    add_common_flags(*app);
    commands_[app] = command;
    return *app;
  }

  void add_keeping_commands() {
    CLI::App& publish =
        add("publish", "Keep a kernel on the cluster under a name", publish_command);
    add_kernel(publish);
    publish.add_option("--name", request_.name, "The default is its function's name")
        ->type_name("NAME");
    publish.footer(publish_help);

    CLI::App& explain =
        add("explain", "Say why a kernel last compiled, and where it is loaded", explain_command);
    add_kernel(explain);
    add_cache_dir(explain);
    explain.footer(explain_help);

    CLI::App& cache = add("cache", "Show, verify or prune this host's cache", cache_command);
    cache.add_option("ACTION", request_.action, "show (the default), verify or prune")
        ->check(CLI::IsMember({"show", "verify", "prune"}).description(""))
        ->type_name("");
    add_cache_dir(cache);
    cache
        .add_option("--max-size", request_.max_size,
                    "Prune down to this, such as 200M; 0 empties it")
        ->type_name("SIZE");
    cache.footer(cache_help);
  }

  void add_cache_dir(CLI::App& app) {
    app.add_option("--cache-dir", request_.cache_dir,
                   "Else KERNELCAST_CACHE_DIR, or under XDG_CACHE_HOME")
        ->check(check_not_empty)
        ->type_name("DIR");
  }

  void add_common_flags(CLI::App& app) {
    app.add_option("--cluster", request_.cluster_file,
                   "The scheduler's cluster.json; else KERNELCAST_CLUSTER")
        ->check(check_not_empty)
        ->type_name("FILE");
    app.add_flag("--json", request_.json, "Print JSON");
  }

  void add_kernel(CLI::App& app) {
    KernelOptions& options = request_.kernel_options;
    app.add_option("KERNEL", request_.kernel,
                   "A C, C++ or LLVM IR file, a .kernel file, an ID or a published name")
        ->required()
        ->type_name("");
    app.add_option("--entry", options.entry, "The function to call, if the file has several")
        ->type_name("NAME");
    app.add_option("--shapes", options.shapes, "The pointers' lengths, such as 'x[n] out y[n-1]'");
    app.add_option("--setup", options.setup,
                   "The function that builds its state, once in each slot")
        ->type_name("NAME");
    add_repeated(app, "--source", "FILE", "Another source file of the same kernel",
                 request_.more_sources);
    add_repeated(app, "-D", "NAME[=VALUE]", "Define a macro", options.defines);
    add_repeated(app, "-I", "DIR", "Also look for headers in this folder", options.include_dirs);
    add_repeated(app, "-l", "LIBRARY",
                 "A shared library on the workers: a name or an absolute path", options.libraries);
    app.add_flag("--fast-math", options.fast_math,
                 "Allow reordered floating point and vector maths");
    app.add_flag("--openmp", options.openmp, "Honour OpenMP's pragmas; see --threads");
    app.add_flag("--debug", options.debug, "Have a crash's report give the file and line");
    app.add_option("--min-cpu", options.min_cpu,
                   "The level that the source may assume, such as x86-64-v3")
        ->type_name("LEVEL");
    add_repeated(app, "--bind", "NAME=ARG",
                 "Compile an argument in; for a function pointer, a KERNEL", request_.bindings);
  }

  template <class T>
  static void add_repeated(CLI::App& app, const char* flag, const char* value, const char* help,
                           std::vector<T>& values) {
    app.add_option(flag)
        ->description(help)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each([&values](const std::string& text) { values.emplace_back(text); })
        ->type_name(value);
  }

  void add_output(CLI::App& app, const char* help) {
    app.add_option("-o", request_.output, help)->check(check_not_empty)->type_name("OUT");
  }

  void add_task_flags(CLI::App& app) {
    TaskOptions& options = request_.task_options;
    const auto add_flag = [&](const char* flag, const char* value, const char* help, auto store) {
      app.add_option_function<std::string>(flag, store, help)->type_name(value);
    };
    add_output(app, "Write the result to this .npy, .csv or .json file");
    add_flag("--timeout", "SECONDS", "Stop a call that runs for longer", [&](const auto& text) {
      const auto seconds = number_of<double>("--timeout", text, Kind::float64);
      if (!(seconds > 0)) throw CLI::ValidationError("--timeout", "it must be more than 0");
      if (std::isfinite(seconds)) options.timeout.emplace(seconds);
    });
    add_flag("--retries", "N", "Try a call that crashes up to N more times", [&](const auto& text) {
      options.retries = number_of<std::int32_t>("--retries", text, Kind::int32);
      if (*options.retries < 0) throw CLI::ValidationError("--retries", "it can't be negative");
    });
    add_flag("--threads", "N", "Slots for each call, for OpenMP and BLAS; the default is 1",
             [&](const auto& text) {
               options.threads = number_of<std::int32_t>("--threads", text, Kind::int32);
               if (*options.threads < 1)
                 throw CLI::ValidationError("--threads", "it must be 1 or more");
             });
    add_flag("--priority", "N", "Higher starts sooner; the default is 0", [&](const auto& text) {
      options.priority = number_of<std::int32_t>("--priority", text, Kind::int32);
    });
    app.add_flag_callback(
        "--memoize", [&] { options.memoize = true; },
        "Keep each result, and give it again for the same call without running");
  }

  /// CLI11 only shows these in the help. It would split "[1,2]" in two and take "-inf" for flags,
  /// so `take_arguments` keeps them from it.
  void add_arguments(CLI::App& app, const char* name, const char* help) {
    operands_before_arguments_[&app] = app.get_options(&CLI::Option::get_positional).size();
    app.add_option(name)->description(help)->expected(0, -1)->type_name("");
  }

  [[nodiscard]] bool takes_value(const std::string& flag) const {
    const CLI::Option* option = current_->get_option_no_throw(flag);
    return option != nullptr && option->get_items_expected_max() > 0;
  }

  void enter_command(const std::string& name) {
    const auto command =
        std::ranges::find_if(commands_, [&](auto& each) { return each.first->check_name(name); });
    if (command == commands_.end()) {
      throw ArgumentError(fmt::format("there is no command {}; see `kernelcast --help`", name));
    }
    current_ = command->first;
  }

  /// Moves the ARGs to the request, and returns the other words as CLI11 takes them: last first.
  std::vector<std::string> take_arguments(std::span<char*> words) {
    std::vector<std::string> rest;
    std::vector<std::string> operands;
    bool flags_ended = false;
    for (std::size_t index = 0; index < words.size(); ++index) {
      const std::string word = words[index];
      const bool flag = !flags_ended && word.size() > 1 && word[0] == '-' &&
                        std::isdigit(static_cast<unsigned char>(word[1])) == 0 && !is_number(word);
      const auto before = operands_before_arguments_.find(current_);
      if (flag && word == "--") {
        flags_ended = true;
      } else if (flag) {
        rest.push_back(word);
        if (!takes_value(word)) continue;
        if (++index == words.size()) throw CLI::ArgumentMismatch(word + " needs a value");
        rest.emplace_back(words[index]);
      } else if (current_ == &app_) {
        enter_command(word);
        rest.push_back(word);
      } else if (before != operands_before_arguments_.end() && operands.size() == before->second) {
        request_.arguments.push_back(word);
      } else {
        operands.push_back(word.starts_with('-') ? "./" + word : word);
      }
    }
    rest.insert(rest.end(), operands.begin(), operands.end());
    return {rest.rbegin(), rest.rend()};
  }

  CLI::App app_{"Runs C and C++ functions on a cluster: defined once, compiled once, called by ID.",
                "kernelcast"};
  const CLI::App* current_ = &app_;
  std::map<const CLI::App*, Command> commands_;
  std::map<const CLI::App*, std::size_t> operands_before_arguments_;
  Request request_;
};

template <class... Errors>
bool is_any_of(const std::exception& error) {
  return (... || (dynamic_cast<const Errors*>(&error) != nullptr));
}

Exit exit_for(const std::exception& error) {
  if (is_any_of<ClusterError>(error)) return Exit::unreachable;
  if (is_any_of<CompileError, KernelError, KernelCrashed, TaskTimeout, Cancelled>(error)) {
    return Exit::failed;
  }
  return is_any_of<Error>(error) ? Exit::wrong_use : Exit::failed;
}

}  // namespace
}  // namespace kernelcast::cli

int main(int argc, char** argv) {
  using namespace kernelcast::cli;
  prepare_streams();
  try {
    return static_cast<int>(CommandLine().run({argv + std::min(argc, 1), argv + argc}));
  } catch (const std::exception& error) {
    say(is_any_of<std::bad_alloc>(error) ? "there is not enough memory" : error.what());
    return static_cast<int>(exit_for(error));
  }
}
