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
struct Linker;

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
  list,  ///< At rank 1, where its elements are the bytes of its flat form.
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
  /// A list has one: the type of its items.
  std::vector<DeclaredType> items{};
};

struct DeclaredCall {
  std::vector<DeclaredType> inputs;
  std::vector<DeclaredType> results;
};

struct ValueRef {
  const void* data = nullptr;
  const std::int64_t* extents = nullptr;
};

/// A future's or a handle's value.
struct LinkRef {
  const std::shared_ptr<Job>* job = nullptr;
  std::uint32_t member = 0;
  bool same_element = false;  ///< As the parameter's, in C++.
};

/// The link, if it has a job, or else the value.
struct OperandRef {
  ValueRef value;
  LinkRef link;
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

std::shared_ptr<Job> submit_linked(Session& session, const KernelHandle& kernel,
                                   const TaskOptions& options,
                                   std::span<const OperandRef> arguments);
/// `alignment` is that of the elements, or of a list's items' elements.
std::shared_ptr<Job> put(Session& session, const DeclaredType& type, std::size_t alignment,
                         ValueRef value);

/// Copies a map's arguments, one input after another.
class MapBuilder {
 public:
  MapBuilder(Session& session, const KernelHandle& kernel);
  MapBuilder(const MapBuilder&) = delete;
  MapBuilder& operator=(const MapBuilder&) = delete;
  ~MapBuilder();

  void add_whole(ValueRef value);
  void add_link(const LinkRef& link);
  void add_column();
  /// To the last column: `count` rows of one shape that follow one another, or one string.
  void add_rows(ValueRef first, std::size_t count);
  std::shared_ptr<Job> submit(const TaskOptions& options);

 private:
  friend class Batches;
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

/// Makes a large allocation quicker to fill. Does nothing to a small one.
void prefer_huge_pages(void* data, std::size_t size_bytes);

// The rest wait first.

Timing timing_of(const Job& job);
std::string output_of(const Job& job);
/// Throws the job's failure, or a map's first failed row's. Fetches nothing.
void check(const Job& job);
std::map<std::int64_t, std::exception_ptr> row_errors(const Job& job);

/// These throw the failure of the whole job. What they give lasts as long as it does.
void read_task(const Job& job, std::span<ValueRef> results);
ValueRef read_member(const Job& job, std::size_t member);
/// Of an array, or of a map's single values. Fills in its shape.
const void* locate_member(const Job& job, std::size_t member, std::span<std::size_t> shape);
std::size_t row_count(const Job& job);
/// False for a row that failed, whose values are blank.
bool read_row(const Job& job, std::size_t row, std::span<ValueRef> results);

}  // namespace kernelcast::detail
