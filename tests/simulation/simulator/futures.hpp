// A user's futures and kernel handles, which use a client's state machine as a Session does.
#pragma once

#include <map>
#include <memory>

#include "client/completions.hpp"
#include "client/core.hpp"
#include "client/remote_kernel.hpp"
#include "simulator/model.hpp"

namespace kernelcast::simulator {

/// Each future goes by the number of its wish.
class Futures {
 public:
  Futures(World& world, detail::Core& core, wire::ClientId client)
      : world_(world), core_(core), client_(client), model_(world) {}

  /// Empty if the window has no room. `apart` makes a task's arguments large.
  std::optional<std::size_t> start(const Wish& wish, bool apart = false);
  void cancel(std::size_t number);
  void fetch(std::size_t number);
  void drop(std::size_t number);
  /// Lets go of the user's own handle. The kernel is offered anew for its next task.
  void release(std::size_t kernel);
  void publish(std::size_t kernel);
  void ask_for_status();

  /// Judges the futures that have ended since the last call, and takes replies.
  void check();
  [[nodiscard]] std::vector<std::size_t> held() const;
  /// Empty once every task and request has ended, and every fetch.
  [[nodiscard]] std::string awaited() const;
  Model& model() { return model_; }

 private:
  struct Handle {
    std::unique_ptr<detail::RemoteKernel> kernel;
    std::size_t users = 1;
  };

  struct Future {
    detail::Ticket ticket;
    Handle* handle = nullptr;
    std::optional<std::uint64_t> outcome;
    bool was_here = false;
    int times_told = 0;
  };

  struct Request {
    wire::RequestId id = 0;
    Handle* handle = nullptr;
    bool then_publish = false;
  };

  Handle& hold(std::size_t kernel, bool to_publish = false);
  void let_go(Handle* handle);
  bool start_task(Future& future, const Wish& wish, std::span<const detail::Need> needs,
                  bool apart);
  void start_map(Future& future, const Wish& wish, std::vector<detail::Need> needs);
  bool start_put(Future& future, const Content& content);
  detail::Packed pack(const Content& content);
  void judge(std::size_t number, Future& future);
  void take_replies();

  World& world_;
  detail::Core& core_;

  wire::ClientId client_;
  Model model_;
  std::deque<Handle> handles_;
  std::map<std::size_t, Handle*> own_handles_;  ///< By kernel.
  std::map<std::size_t, Future> futures_;
  std::vector<Request> requests_;
  std::shared_ptr<detail::Completions> completions_ = std::make_shared<detail::Completions>();
};

}  // namespace kernelcast::simulator
