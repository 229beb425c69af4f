// Not part of the interface: the functions through which the templates reach the library.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast::detail {

class Completions;
class Job;
class RemoteKernel;
class Session;

using KernelHandle = std::shared_ptr<const RemoteKernel>;

enum class Family : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  any_integer,  ///< `char` and enums, whose sign is the compiler's choice.
  real,
  complex,
  text,
  byte,
  record,
};

struct DeclaredElement {
  Family family;
  std::size_t size_bytes;
};

/// One type of a call, as the caller declared it.
struct DeclaredType {
  DeclaredElement element;
  std::size_t rank;
  /// A struct's first numbers, in order and with nesting undone, as far as C++ lets them be seen.
  std::vector<DeclaredElement> members;
};

struct DeclaredCall {
  std::vector<DeclaredType> inputs;
  std::vector<DeclaredType> results;
};

struct ValueRef {
  const void* data = nullptr;
  const std::int64_t* extents = nullptr;
};

/// A kernel, or else a constant.
struct BoundValue {
  std::string name;
  KernelHandle kernel{};
  DeclaredType type{};
  std::vector<std::int64_t> extents{};
  std::vector<std::byte> data{};
};

void hold_constant(BoundValue& held, DeclaredType type, ValueRef value);
KernelHandle bind(const RemoteKernel& kernel, std::span<const BoundValue* const> values,
                  const DeclaredCall& call);

KernelHandle define(Session& session, const Source& source, const KernelOptions& options,
                    const DeclaredCall& call);
KernelHandle find_kernel(Session& session, const std::string& reference, const DeclaredCall& call);
void publish(Session& session, const RemoteKernel& kernel, const std::string& name);
std::string kernel_id(const RemoteKernel& kernel);
const std::string& kernel_name(const RemoteKernel& kernel);
[[noreturn]] void throw_out_of_range(const RemoteKernel& kernel, std::size_t input,
                                     const std::string& value);
[[noreturn]] void throw_wrong_length(std::size_t declared, std::size_t length);

TaskOptions merge(const TaskOptions& base, const TaskOptions& changes);

std::shared_ptr<Job> submit(Session& session, const KernelHandle& kernel,
                            const TaskOptions& options, std::span<const ValueRef> arguments);

/// Copies a map's arguments, one input after another.
class MapBuilder {
 public:
  explicit MapBuilder(const KernelHandle& kernel);
  MapBuilder(const MapBuilder&) = delete;
  MapBuilder& operator=(const MapBuilder&) = delete;
  ~MapBuilder();

  void add_whole(ValueRef value);
  void add_column();
  /// To the last column: `count` rows of one shape that follow one another, or one string.
  void add_rows(ValueRef first, std::size_t count);
  std::shared_ptr<Job> submit(Session& session, const TaskOptions& options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

bool is_done(const Job& job);
void wait(const Job& job);
bool wait_for(const Job& job, std::chrono::duration<double> limit);
bool cancel(Job& job);

std::shared_ptr<Completions> make_completions();
void watch(const Job& job, const std::shared_ptr<Completions>& completions, std::size_t index);
/// Waits for the index of a job that has ended.
std::size_t next_completed(Completions& completions);

// The rest wait first.

Timing timing_of(const Job& job);
std::string output_of(const Job& job);
/// Throws the job's failure, or a map's first failed row's.
void check(const Job& job);
std::map<std::int64_t, std::exception_ptr> row_errors(const Job& job);

/// These throw the failure of the whole job. What they give lasts as long as it does.
void read_task(const Job& job, std::span<ValueRef> results);
std::size_t row_count(const Job& job);
/// False for a row that failed, whose values are blank.
bool read_row(const Job& job, std::size_t row, std::span<ValueRef> results);

}  // namespace kernelcast::detail
