#include "cli/slurm_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include "support/bounded_read.hpp"
#include "support/failure.hpp"

namespace kernelcast::cli::slurm {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::uint64_t most_record_bytes = 1 << 20;
constexpr std::size_t most_old_logs = 200;
constexpr std::streamoff shown_log_bytes = 4096;
constexpr std::size_t shown_log_lines = 20;

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

Record parse(std::string_view text) {
  const auto json = nlohmann::json::parse(text);
  if (const int version = json.at("version"); version != format_version) {
    throw FormatError(fmt::format("its format is version {}, and this release reads version {}",
                                  version, format_version));
  }
  Record record{json.at("state"), json.at("message"), json.at("host"),
                json.at("pid"),   json.at("workers"), json.at("grows")};
  for (const auto& job : json.at("failures")) {
    record.failures.push_back({job.at("id"), job.at("state"), job.at("joined")});
  }
  return record;
}

}  // namespace

Folder::Folder(const fs::path& cluster_file) {
  // Jobs are known by their script's path, which must be the same however the file is named.
  std::error_code error;
  cluster_file_ = fs::weakly_canonical(fs::absolute(cluster_file, error), error);
  if (error || !cluster_file_.has_filename()) {
    throw ClusterError(fmt::format("can't use '{}' as a cluster file", cluster_file.string()));
  }
  if (cluster_file_.string().find('\n') != std::string::npos) {
    throw ArgumentError("Slurm can't list jobs whose cluster file has a line break in its path");
  }
  path_ = cluster_file_;
  if (path_.extension() == ".json") path_.replace_extension();
  path_ += ".slurm";
}

fs::path Folder::log_of(JobId job) const { return logs() / fmt::format("{}.log", job); }

Descriptor Folder::lock() const {
  for (const fs::path& folder : {path_, logs()}) {
    if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
      throw_errno(fmt::format("can't make {}, for the jobs' logs", folder.string()));
    }
  }
  const fs::path name = path_ / "lock";
  Descriptor file(::open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct flock range = whole_file();
  if (file && ::fcntl(file.get(), F_OFD_SETLK, &range) == 0) return file;
  if (file && (errno == EAGAIN || errno == EACCES)) return {};
  throw_errno(fmt::format("can't lock {}", name.string()));
}

bool Folder::is_locked() const {
  const Descriptor file(::open((path_ / "lock").c_str(), O_RDONLY | O_CLOEXEC));
  struct flock range = whole_file();
  return file && ::fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

// The request is the lock file's content. A network file system checks that at each opening, while
// it may go on denying a new file for a minute.

void Folder::request_stop() const { std::ofstream(path_ / "lock") << "stop\n"; }

bool Folder::stop_is_requested() const {
  return std::ifstream(path_ / "lock").peek() != std::ifstream::traits_type::eof();
}

void Folder::withdraw_stop() const { std::ofstream(path_ / "lock").close(); }

std::optional<Record> Folder::read() const {
  const fs::path file = path_ / "keeper.json";
  if (std::error_code error; !fs::exists(file, error)) return std::nullopt;
  try {
    return parse(text_of(read_file_within(file, most_record_bytes).span()));
  } catch (const std::exception& error) {
    throw FormatError(fmt::format("can't read {}: {}", file.string(), error.what()));
  }
}

void Folder::write(const Record& record) const {
  nlohmann::json json{{"version", format_version}, {"state", record.state},
                      {"message", record.message}, {"host", record.host},
                      {"pid", record.pid},         {"workers", record.workers},
                      {"grows", record.grows},     {"failures", nlohmann::json::array()}};
  for (const FailedJob& job : record.failures) {
    json["failures"].push_back({{"id", job.id}, {"state", job.state}, {"joined", job.joined}});
  }
  const std::string text = json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  replace_file(path_ / "keeper.json", bytes_of(text + "\n"), 0600);
}

std::string Folder::end_of_log(JobId job) const {
  std::ifstream file(log_of(job), std::ios::ate);
  const bool is_cut = file.tellg() > shown_log_bytes;
  file.seekg(is_cut ? -shown_log_bytes : 0, is_cut ? std::ios::end : std::ios::beg);
  std::vector<std::string> lines;
  for (std::string line; lines.size() < shown_log_bytes && std::getline(file, line);) {
    lines.push_back(line);
  }
  std::string text;
  for (std::size_t index = lines.size() - std::min(lines.size(), shown_log_lines);
       index < lines.size(); ++index) {
    text += lines[index] + "\n";
  }
  return text;
}

std::string Folder::describe(const FailedJob& job) const {
  std::string text =
      fmt::format("job {} ended{}{} {} its worker joined. ", job.id,
                  job.state.empty() ? "" : " as ", job.state, job.joined ? "after" : "before");
  std::istringstream lines(end_of_log(job.id));
  if (lines.view().empty()) {
    return text + fmt::format("It left nothing in {}; check that the nodes can write there",
                              log_of(job.id).string());
  }
  text += fmt::format("{} ends:", log_of(job.id).string());
  for (std::string line; std::getline(lines, line);) text += "\n  " + line;
  return text;
}

void Folder::remove_old_logs(const std::set<JobId>& live) const {
  std::vector<std::pair<fs::file_time_type, fs::path>> old;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(logs(), error)) {
    JobId job = 0;
    std::istringstream(entry.path().stem().string()) >> job;
    if (entry.path() != log_of(job) || live.contains(job)) continue;
    old.emplace_back(entry.last_write_time(error), entry.path());
  }
  std::ranges::sort(old, std::greater());
  for (; old.size() > most_old_logs; old.pop_back()) fs::remove(old.back().second, error);
}

}  // namespace kernelcast::cli::slurm
