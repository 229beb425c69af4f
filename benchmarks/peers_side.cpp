// Kernelcast's C++ client as a side of the comparison with peers. python/peers/server.py says what
// each request asks for.
#include <deque>
#include <numeric>

#include <poll.h>
#include <unistd.h>

#include <kernelcast/kernelcast.hpp>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "native.hpp"
#include "peers_requests.hpp"

namespace kernelcast::bench {
namespace {

using Word = unsigned long;

/// What so many steps of kernels/work.c do to a number, found by squaring.
struct Jump {
  explicit Jump(long steps) {
    Word times = 6364136223846793005UL;
    Word plus = 1442695040888963407UL;
    for (; steps > 0; steps /= 2) {
      if (steps % 2 == 1) {
        factor *= times;
        offset = (offset * times) + plus;
      }
      plus *= times + 1;
      times *= times;
    }
  }
  Word operator()(Word x) const { return (x * factor) + offset; }

  Word factor = 1;
  Word offset = 0;
};

/// The steps of each task, from pairs of a count and the steps of so many tasks.
std::vector<long> expand(Numbers runs) {
  std::vector<long> steps;
  for (std::size_t at = 0; at + 1 < runs.size(); at += 2) {
    steps.insert(steps.end(), static_cast<std::size_t>(runs[at]), runs[at + 1]);
  }
  return steps;
}

void verify_work(const std::vector<Word>& results, const std::vector<long>& steps) {
  verify(results.size() == steps.size(), "work");
  for (Word seed = 0; seed < steps.size(); ++seed) {
    verify(results[seed] == Jump(steps[seed])(seed), "work");
  }
}

/// One step of a stencil whose ends meet.
template <class Cell, class Blend>
auto next_row(const std::vector<Cell>& row, const Blend& blend) {
  const std::size_t width = row.size();
  std::vector<decltype(blend(row[0], row[0], row[0]))> next;
  next.reserve(width);
  for (std::size_t at = 0; at < width; ++at) {
    next.push_back(blend(row[(at + width - 1) % width], row[at], row[(at + 1) % width]));
  }
  return next;
}

class Side {
 public:
  explicit Side(const std::string& cluster_file)
      : client_(cluster_file == "embedded" ? Client({.workers = 1, .slots = 2})
                                           : Client::connect(cluster_file)) {}

  void call() { verify(client_.submit(add_, 20, 22).get() == 42, "add"); }

  double task_rate(long tasks) {
    return seconds_of([&] {
      std::vector<Future<long>> futures;
      futures.reserve(static_cast<std::size_t>(tasks));
      for (long index = 0; index < tasks; ++index)
        futures.push_back(client_.submit(add_, index, 1));
      long expected = 0;
      for (const auto& future : futures) verify(future.get() == ++expected, "add");
    });
  }

  double map_rows(long count) {
    const auto square = define<double(double)>("square");
    std::vector<double> rows(static_cast<std::size_t>(count));
    std::iota(rows.begin(), rows.end(), 0.0);
    std::vector<double> results;
    const double seconds = seconds_of([&] { results = client_.map(square, rows).get(); });
    for (double& x : rows) x = (x * x) + 1;
    verify(results == rows, "square");
    return seconds;
  }

  double submit(const std::vector<long>& steps) {
    const auto& work = work_kernel();
    std::vector<Word> results;
    const double seconds = seconds_of([&] {
      std::vector<Future<Word>> futures;
      futures.reserve(steps.size());
      for (Word seed = 0; seed < steps.size(); ++seed) {
        futures.push_back(client_.submit(work, seed, steps[seed]));
      }
      results = client_.gather(futures);
    });
    verify_work(results, steps);
    return seconds;
  }

  double map(const std::vector<long>& steps) {
    const auto& work = work_kernel();
    std::vector<Word> seeds(steps.size());
    std::iota(seeds.begin(), seeds.end(), Word{0});
    std::vector<Word> results;
    const double seconds = seconds_of([&] { results = client_.map(work, seeds, steps).get(); });
    verify_work(results, steps);
    return seconds;
  }

  double stencil(long width, long rows, long steps) {
    if (!blend_) blend_ = define<Word(Word, Word, Word, long)>("blend");
    const auto submit = [&](const auto& left, const auto& middle, const auto& right) {
      return client_.submit(*blend_, left, middle, right, steps);
    };
    std::vector<Word> expected(static_cast<std::size_t>(width));
    std::iota(expected.begin(), expected.end(), Word{0});
    std::vector<Word> results;
    const double seconds = seconds_of([&] {
      auto row = next_row(expected, submit);
      for (long done = 1; done < rows; ++done) row = next_row(row, submit);
      results = client_.gather(row);
    });
    const Jump jump(steps);
    for (long done = 0; done < rows; ++done) {
      expected = next_row(expected, [&](Word left, Word middle, Word right) {
        return jump(left + (2 * middle) + (4 * right));
      });
    }
    verify(results == expected, "the stencil");
    return seconds;
  }

  /// Keeps so many tasks unread until more input comes, and returns how many it ran in all.
  double flood(long unread, long steps) {
    constexpr std::size_t block = 4096;
    const auto& work = work_kernel();
    const Jump jump(steps);
    std::deque<Future<Word>> futures;
    Word submitted = 0;
    Word read = 0;
    const auto read_until = [&](std::size_t left) {
      for (; futures.size() > left; futures.pop_front()) {
        verify(futures.front().get() == jump(read++), "work");
      }
    };
    for (pollfd input{STDIN_FILENO, POLLIN, 0}; ::poll(&input, 1, 0) == 0;) {
      for (std::size_t count = 0; count < block; ++count) {
        futures.push_back(client_.submit(work, submitted++, steps));
      }
      read_until(static_cast<std::size_t>(unread));
    }
    read_until(0);
    return static_cast<double>(read);
  }

 private:
  template <class Call>
  Kernel<Call> define(const char* entry) {
    return client_.define<Call>(Source::file(kernel_path("work.c")), {.entry = entry});
  }

  const Kernel<Word(Word, long)>& work_kernel() {
    if (!work_) work_ = define<Word(Word, long)>("work");
    return *work_;
  }

  Client client_;
  Kernel<long(long, long)> add_ = define<long(long, long)>("add");
  // Defined when first needed, since the start is timed.
  std::optional<Kernel<Word(Word, long)>> work_;
  std::optional<Kernel<Word(Word, Word, Word, long)>> blend_;
};

}  // namespace

void serve_kernelcast(const std::string& cluster_file) {
  std::optional<Side> side;
  const double start_s = seconds_of([&] { side.emplace(cluster_file).call(); });
  serve(
      start_s,
      {
          {"round-trip", [&](Numbers n) { return round_trips_s(n, [&] { side->call(); }); }},
          {"task-rate", [&](Numbers n) { return Answer{side->task_rate(n.at(0))}; }},
          {"map-rows", [&](Numbers n) { return Answer{side->map_rows(n.at(0))}; }},
          {"submit", [&](Numbers n) { return Answer{side->submit(expand(n))}; }},
          {"map", [&](Numbers n) { return Answer{side->map(expand(n))}; }},
          {"stencil", [&](Numbers n) { return Answer{side->stencil(n.at(0), n.at(1), n.at(2))}; }},
          {"flood", [&](Numbers n) { return Answer{side->flood(n.at(0), n.at(1))}; }},
      });
}

}  // namespace kernelcast::bench
