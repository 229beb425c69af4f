#include "cli/slurm_options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/text.hpp"

namespace kernelcast::cli::slurm {
namespace {

using Words = std::vector<std::string>;

struct Option {
  std::string_view name;
  std::string_view shortest;  ///< sbatch takes any start of a name that only one option has.
  char letter = 0;
  const char* variable = nullptr;
};

/// The short options that take no value, and so may have others behind them in one word.
constexpr std::string_view flag_letters = "HOQVWhsv";

/// What follows the option's name, if `word` is that option.
std::optional<std::string_view> rest_of(std::string_view word, const Option& option) {
  if (word.starts_with("--")) {
    const std::string_view name = word.substr(0, word.find('='));
    if (!name.starts_with(option.shortest) || !option.name.starts_with(name)) return std::nullopt;
    return word.substr(std::min(name.size() + 1, word.size()));
  }
  for (std::size_t at = 1; word.starts_with('-') && at < word.size(); ++at) {
    if (word[at] == option.letter) return word.substr(at + 1);
    if (flag_letters.find(word[at]) == std::string_view::npos) break;
  }
  return std::nullopt;
}

/// The last one counts. The value of an option that takes none means nothing.
std::optional<std::string> value_of(const Words& words, const Option& option) {
  for (std::size_t index = words.size(); index-- > 0;) {
    if (const auto rest = rest_of(words[index], option)) {
      return rest->empty() && index + 1 < words.size() ? words[index + 1] : std::string(*rest);
    }
  }
  const char* given = option.variable == nullptr ? nullptr : std::getenv(option.variable);
  return given == nullptr ? std::nullopt : std::optional<std::string>(given);
}

constexpr std::string_view submits_nothing = "it would submit nothing";
constexpr std::string_view use_workers =
    "each worker is a job of one node; ask for more with --workers or --max-workers";

void refuse_unsuitable(const Words& words) {
  constexpr std::array<std::pair<Option, std::string_view>, 9> unsuitable{{
      {{"--array", "--ar", 'a', "SBATCH_ARRAY_INX"}, use_workers},
      {{"--wrap", "--wr"}, "the job runs a worker, whose flags go in --worker-option"},
      {{"--wait", "--wait", 'W', "SBATCH_WAIT"}, "use --foreground to wait"},
      {{"--quiet", "--qu", 'Q'}, "it would hide the job's ID"},
      {{"--test-only", "--te"}, submits_nothing},
      {{"--help", "--he", 'h'}, submits_nothing},
      {{"--usage", "--usa"}, submits_nothing},
      {{"--version", "--vers", 'V'}, submits_nothing},
      {{"--clusters", "--clusters", 'M', "SBATCH_CLUSTERS"},
       "set SLURM_CLUSTERS instead, which squeue and scancel heed as well"},
  }};
  for (const auto& [option, reason] : unsuitable) {
    if (value_of(words, option)) {
      throw ArgumentError(fmt::format("sbatch's {} can't be used: {}", option.name, reason));
    }
  }
  const std::string nodes = value_of(words, {"--nodes", "--nodes", 'N'}).value_or("1");
  if (nodes != "1" && nodes != "1-1") {
    throw ArgumentError(
        fmt::format("sbatch's --nodes can't be {}: {}", in_quotes(nodes), use_workers));
  }
}

/// sbatch would take such a word for the job's script, or for the start of another job's options.
void refuse_strays(const Words& words) {
  bool may_be_value = false;
  for (const std::string& word : words) {
    const bool is_option = word.starts_with('-') && word != "-" && word != "--";
    if (word == ":" || word == "--" || (!is_option && !may_be_value)) {
      throw ArgumentError(
          fmt::format("{} is no option of sbatch, nor an option's value", in_quotes(word)));
    }
    may_be_value = is_option && word.find('=') == std::string::npos;
  }
}

/// Takes it off the front of `text`.
std::optional<std::int64_t> take_number(std::string_view& text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text = {end, text.end()};
  return number;
}

}  // namespace

SbatchOptions::SbatchOptions(std::vector<std::string> typed) : words(std::move(typed)) {
  refuse_strays(words);
  refuse_unsuitable(words);
  // With --time-min, Slurm may grant as little as that.
  for (const Option& option :
       {Option{"--time", "--time", 't', "SBATCH_TIMELIMIT"}, Option{"--time-min", "--time-"}}) {
    if (const auto limit = parse_time_limit(value_of(words, option).value_or(""))) {
      time_limit = std::min(*limit, time_limit.value_or(*limit));
    }
  }
  if (const auto signal = value_of(words, {"--signal", "--si", 0, "SBATCH_SIGNAL"})) {
    constexpr std::int64_t default_warning_s = 60;
    const std::size_t at = signal->find('@');
    std::string_view time = at == std::string::npos ? "" : std::string_view(*signal).substr(at + 1);
    warning = std::chrono::seconds(take_number(time).value_or(default_warning_s));
    const std::size_t colon = signal->find(':');
    signal_misses_worker = colon == std::string::npos || signal->find_first_of("Bb") > colon;
  }
  has_output = value_of(words, {"--output", "--ou", 'o', "SBATCH_OUTPUT"}).has_value();
}

std::optional<std::chrono::seconds> parse_time_limit(std::string_view text) {
  const bool has_days = text.find('-') != std::string_view::npos;
  constexpr std::array<std::int64_t, 4> units_s{86'400, 3600, 60, 1};
  const bool has_hours = std::ranges::count(text, ':') == 2;
  std::size_t unit = has_days ? 0 : (has_hours ? 1 : 2);
  std::chrono::seconds total{};
  for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), 1))) {
    const auto number = take_number(text);
    if (!number || unit == units_s.size()) return std::nullopt;
    total += std::chrono::seconds(*number * units_s[unit++]);
  }
  if (total.count() == 0) return std::nullopt;
  return std::chrono::ceil<std::chrono::minutes>(total);
}

}  // namespace kernelcast::cli::slurm
