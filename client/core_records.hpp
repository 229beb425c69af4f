// What the client's state machine keeps of each unfinished task, and of each value that tasks name.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "client/kept_task.hpp"
#include "client/ticket.hpp"
#include "client/window.hpp"

namespace kernelcast::detail {

struct Pending {
  Ticket* ticket;
  Time sent;
  Load load;
  MapPlan::Piece piece;
  KeptTask task;
  wire::TaskId apart = 0;  ///< The value that is its arguments, if any.
  float run_s = 0;
  bool fetching = false;  ///< A piece that has ended, and whose stored result is on its way.
};

/// A map's stacked result, which tasks name before there is one.
struct Promise {
  wire::TaskId map = 0;
  Stacking stacking;
  bool asked = false;  ///< A WantValue awaits its answer.
};

/// A value that is on the cluster, or that unfinished tasks or maps need.
struct Named {
  Ticket* ticket = nullptr;  ///< Null for one that never had a future.
  std::unique_ptr<Ticket> orphan{};
  std::shared_ptr<const RemoteKernel> orphan_kernel{};
  /// Those who may yet name it: its future, maps and promises.
  std::uint32_t holders = 1;
  std::uint32_t dependants = 0;  ///< Unfinished tasks that have named it.
  /// The maps and promises to tell of its end.
  std::vector<wire::TaskId> waiters{};
  std::optional<Promise> promise{};
  std::unique_ptr<Failure> lost{};
  std::optional<Bytes> content{};  ///< If the client has it, other than as `has_payload`.
  bool has_payload = false;        ///< It is small, and in its ticket.
  bool on_cluster = false;         ///< It is kept there until a Free.
  bool freed = false;
  bool passed = false;  ///< Some task or map has had it as an argument.

  [[nodiscard]] bool is_held() const { return on_cluster && !freed; }
  [[nodiscard]] std::optional<Bytes> known_content() const {
    return has_payload ? Bytes::copy_of(ticket->payload()) : content;
  }
};

}  // namespace kernelcast::detail
