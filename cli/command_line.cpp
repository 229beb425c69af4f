#include "cli/command_line.hpp"

#include <algorithm>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/flags.hpp"
#include "cli/help.hpp"
#include "cli/numbers.hpp"
#include "cli/output.hpp"
#include "support/programs.hpp"

namespace kernelcast::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    add_version(app_);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.group("Commands");
    app_.require_subcommand(0, 1);
    add_common_flags(app_, request_);

    CLI::App& compile = add("compile", "Print a kernel's ID; needs no cluster", compile_command);
    add_kernel(compile, request_);
    add_output(compile, request_, "Save the definition in this .kernel file");
    compile
        .add_option("--depfile", request_.depfile,
                    "List the files that OUT depends on, for Make or Ninja")
        ->needs("-o")
        ->type_name("FILE");
    compile.footer(compile_help);

    CLI::App& run = add("run", "Run one task, and print its result", run_command);
    add_kernel(run, request_);
    add_arguments(run, "ARG", "A number, a string, JSON, or a .npy or .csv file");
    add_task_flags(run, request_);
    run.footer(run_help);

    CLI::App& map = add("map", "Call a kernel for each row of a table", map_command);
    add_kernel(map, request_);
    map.add_option("TABLE", request_.table, "A CSV file with a header")->required()->type_name("");
    add_arguments(map, "VALUE", "NAME=ARG: a value for all rows");
    add_task_flags(map, request_);
    map.add_flag("--detach", request_.detach, "Leave it to the scheduler, and print the job's ID");
    map.footer(map_help);

    add_jobs_command();
    add_keeping_commands();
    add_seeing_commands();
    add_slurm_command();
    add("stop", "End a cluster's scheduler and workers", stop_command).footer(stop_help);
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

  static void add_version(CLI::App& app) {
    app.set_version_flag("--version", fmt::format("kernelcast {}", version()));
  }

  CLI::App& add(const char* name, const char* summary, Command command) {
    CLI::App* app = app_.add_subcommand(name, summary);
    add_version(*app);
    add_common_flags(*app, request_);
    commands_[app] = command;
    return *app;
  }

  void add_jobs_command() {
    CLI::App& jobs =
        add("jobs", "List, wait for, fetch, cancel or delete detached maps", jobs_command);
    jobs.add_option("ACTION", request_.action, "list (the default), wait, fetch, cancel or delete")
        ->check(CLI::IsMember({"list", "wait", "fetch", "cancel", "delete"}).description(""))
        ->type_name("");
    jobs.add_option("JOB", request_.job, "What `map --detach` printed")->type_name("");
    add_output(jobs, request_,
               "With wait or fetch, write the results to this .npy, .csv or .json file");
    jobs.footer(jobs_help);
  }

  void add_keeping_commands() {
    CLI::App& publish =
        add("publish", "Keep a kernel on the cluster under a name", publish_command);
    add_kernel(publish, request_);
    publish.add_option("--name", request_.name, "The default is its function's name")
        ->type_name("NAME");
    publish.footer(publish_help);

    CLI::App& explain =
        add("explain", "Say why tasks wait, or why a kernel last compiled and where it is loaded",
            explain_command);
    add_kernel(explain, request_);
    explain.get_option("KERNEL")->required(false);
    add_cache_dir(explain, request_);
    explain.footer(explain_help);

    CLI::App& cache = add("cache", "Show, verify or prune this host's cache", cache_command);
    cache.add_option("ACTION", request_.action, "show (the default), verify or prune")
        ->check(CLI::IsMember({"show", "verify", "prune"}).description(""))
        ->type_name("");
    add_cache_dir(cache, request_);
    cache
        .add_option("--max-size", request_.max_size,
                    "Prune down to this, such as 200M; 0 empties it")
        ->type_name("SIZE");
    cache.footer(cache_help);
  }

  void add_seeing_commands() {
    CLI::App& status = add("status", "Show a cluster's workers, kernels and tasks", status_command);
    status.add_flag("--watch", request_.watch, "Show it anew every second, until Ctrl-C");
    status.footer(status_help);

    CLI::App& trace = add("trace", "Write what ran where and when, for Perfetto", trace_command);
    trace.add_option("-o,--output", request_.output, "Write it here, and not to standard output")
        ->type_name("OUT");
    trace
        .add_option("--seconds", request_.seconds,
                    "Record for so long, or until Ctrl-C, and not what the scheduler remembers")
        ->type_name("SECONDS");
    trace.footer(trace_help);

    CLI::App& doctor =
        add("doctor", "Check this host and the cluster, and say how to mend them", doctor_command);
    add_cache_dir(doctor, request_);
    doctor.footer(doctor_help);
  }

  void add_slurm_command() {
    CLI::App& slurm = add("slurm", "Start, list or stop workers as Slurm jobs", slurm_command);
    slurm.add_option("ACTION", request_.action, "start, list or stop")
        ->required()
        ->check(CLI::IsMember({"start", "list", "stop"}).description(""))
        ->type_name("");
    add_slurm_flags(slurm, request_.slurm);
    slurm.footer(slurm_help);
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
      if (flag && word == "--" && current_->get_name() == "slurm") {
        const auto options = words.subspan(index + 1);
        request_.slurm.sbatch_options.assign(options.begin(), options.end());
        break;
      }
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

  CLI::App app_{"Runs C, C++ and LLVM IR functions on a cluster: compiled once, then called by ID.",
                "kernelcast"};
  const CLI::App* current_ = &app_;
  std::map<const CLI::App*, Command> commands_;
  std::map<const CLI::App*, std::size_t> operands_before_arguments_;
  Request request_;
};

}  // namespace

Exit run_command_line(std::span<char*> words) { return CommandLine().run(words); }

}  // namespace kernelcast::cli
