#include "kernel_registry/source_history.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/blocks.hpp"

namespace kernelcast {
namespace {

using namespace blocks;
using Kind = Circumstance::Kind;

constexpr std::string_view key_prefix = "kernelcast history 1";
constexpr std::size_t max_reasons = 12;
constexpr const char* compiler_changed = "the compiler changed";

struct Run {
  SourceHistory history;
  KernelId id;
  std::string folder;
  Circumstances circumstances;
  Observations observations;
};

Buffer pack_run(const Run& run) {
  Buffer sink;
  sink.put(run.history.when_s);
  put_texts(sink, run.history.reasons);
  put_text(sink, run.history.previous_id ? run.history.previous_id->hex() : "");
  sink.put(run.id);
  put_text(sink, run.folder);
  pack_circumstances(sink, run.circumstances);
  put_block(sink, run.observations.pack().span());
  return sink;
}

std::string entry_name(const Digest& key) { return key.hex() + ".history"; }

std::optional<Run> load_run(CacheFolder& folder, const Digest& key) {
  const auto entry = folder.load(entry_name(key), key);
  if (!entry) return std::nullopt;
  ByteReader reader(entry->span());
  try {
    return Run{
        {reader.get<std::int64_t>(), take_texts(reader), Digest::from_hex(take_text(reader))},
        reader.get<KernelId>(),
        take_text(reader),
        unpack_circumstances(reader),
        Observations::unpack(take_block(reader))};
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

std::string shown(const std::vector<std::string>& values) {
  return values.empty() ? "not set" : fmt::format("\"{}\"", fmt::join(values, "\", \""));
}

/// Collects sentences, each once.
class Reasons {
 public:
  Reasons(const Run& before, const Run& now) : before_(before), now_(now) {
    compare_sources();
    for (const auto& circumstance : now.circumstances) compare(circumstance);
    for (const auto& circumstance : before.circumstances) compare(circumstance);
    for (const auto& [seen, answer] : Inspector().differences(before.observations)) {
      explain(seen, answer);
    }
  }

  std::vector<std::string> take() && {
    if (sentences_.empty() && before_.observations.repeatable) {
      add("its entry had been evicted from the cache");
    } else if (sentences_.empty()) {
      add("the last result could not be kept: it used __DATE__, __TIME__ or __TIMESTAMP__, or read "
          "something other than an unchanging file");
    }
    if (sentences_.size() > max_reasons) {
      const std::size_t more = sentences_.size() - (max_reasons - 1);
      sentences_.resize(max_reasons - 1);
      add(fmt::format("{} more files differed", more));
    }
    return std::move(sentences_);
  }

 private:
  void add(std::string sentence) {
    if (std::ranges::find(sentences_, sentence) == sentences_.end()) {
      sentences_.push_back(std::move(sentence));
    }
  }

  static Circumstances sources_of(const Run& run) {
    Circumstances sources = run.circumstances;
    std::erase_if(sources, [](const auto& each) { return each.kind != Kind::source; });
    return sources;
  }

  static std::vector<std::string> values_in(const Run& run, const Circumstance& like) {
    for (const auto& [kind, name, values] : run.circumstances) {
      if (kind == like.kind && name == like.name) return values;
    }
    return {};
  }

  void compare_sources() {
    const Circumstances before = sources_of(before_);
    const Circumstances now = sources_of(now_);
    for (std::size_t i = 0; i < std::min(before.size(), now.size()); ++i) {
      if (before[i].values != now[i].values) {
        add(fmt::format("the source {} changed", now[i].name));
      } else if (before[i].name != now[i].name) {
        add(fmt::format("the source was named {} and is now named {}", before[i].name,
                        now[i].name));
      }
    }
  }

  void compare(const Circumstance& circumstance) {
    const auto before = values_in(before_, circumstance);
    const auto now = values_in(now_, circumstance);
    if (before == now || circumstance.kind == Kind::source) return;
    if (circumstance.kind == Kind::compiler) return add(compiler_changed);
    if (circumstance.kind == Kind::folder) return compare_folders();
    add(fmt::format("the {} {} was {} and is now {}",
                    circumstance.kind == Kind::option ? "option" : "environment variable",
                    circumstance.name, shown(before), shown(now)));
  }

  void compare_folders() {
    if (before_.folder == now_.folder) return;
    add(fmt::format("the current folder was {} and is now {}", before_.folder, now_.folder));
  }

  void explain(const Observation& seen, const std::string& answer) {
    if (seen.question == Question::build) return add(compiler_changed);
    if (!seen.path.starts_with('/')) compare_folders();
    const auto path = (std::filesystem::path(now_.folder) / seen.path).lexically_normal().string();
    const auto was_or_is = [&](Presence presence) {
      return seen.answer == answer_for(presence) || answer == answer_for(presence);
    };
    const char* change = "changed";
    if (seen.answer == answer_for(Presence::absent)) {
      change = "appeared";
    } else if (answer.empty() || answer == answer_for(Presence::absent)) {
      change = "went";
    } else if (seen.answer == answer) {
      change = "became or stopped being a link to another that is used";
    }
    if (seen.question == Question::listing || was_or_is(Presence::folder)) {
      add(fmt::format("the folder {}, on the way to headers, {}", path, change));
    } else {
      add(fmt::format("the {} {} {}", seen.for_source ? "header" : "file", path, change));
    }
  }

  const Run& before_;
  const Run& now_;
  std::vector<std::string> sentences_;
};

}  // namespace

HistoryEntry::HistoryEntry(CacheFolder& folder, const compiler_protocol::DefineRequest& request,
                           bool is_text)
    : folder_(folder), current_folder_(request.folder) {
  Buffer sink(bytes_of(key_prefix));
  put_text(sink, request.entry);
  for (const auto& source : request.sources) {
    const auto path = (std::filesystem::path(request.folder) / source.file).lexically_normal();
    put_text(sink, is_text ? source.code : path.native());
  }
  key_ = digest_of(sink.span());
}

std::optional<SourceHistory> HistoryEntry::last() const {
  auto run = load_run(folder_, key_);
  if (!run) return std::nullopt;
  return std::move(run->history);
}

SourceHistory HistoryEntry::record(const Circumstances& circumstances,
                                   const CompilerResult& result) {
  Run now{{result.when_s, {"this is the first time that the cache has seen the source"}},
          result.definition.id,
          current_folder_,
          circumstances,
          result.observations};
  if (const auto before = load_run(folder_, key_)) {
    now.history.reasons = Reasons(*before, now).take();
    now.history.previous_id = before->id;
  }
  folder_.store(entry_name(key_), key_, pack_run(now).span());
  return std::move(now.history);
}

}  // namespace kernelcast
