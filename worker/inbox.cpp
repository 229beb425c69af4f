#include "worker/inbox.hpp"

#include "worker/mailbox.hpp"

namespace kernelcast::worker {
namespace {

using mailbox::Order;
using mailbox::Source;

std::vector<Source> write_inputs(ByteSink& inbox, std::span<const Input> inputs) {
  std::vector<Source> sources;
  sources.reserve(inputs.size());
  std::uint64_t blobs = 0;
  for (const Input& input : inputs) {
    if (input.place == Place::memory) {
      inbox.pad(ByteSink::alignment);
      sources.push_back({input.place, inbox.size(), input.content.size()});
      inbox.append(input.content.span());
    } else {
      sources.push_back({input.place, input.place == Place::shelf ? blobs++ : input.maker, 0});
    }
  }
  return sources;
}

}  // namespace

void write_inbox(ByteSink& inbox, const Batch& batch) {
  inbox.clear();
  inbox.extend(batch.tasks.size() * sizeof(Order));
  const std::vector<Source> sources = write_inputs(inbox, batch.inputs);
  auto use = batch.uses.begin();
  for (std::size_t index = 0; index < batch.tasks.size(); ++index) {
    const Task& task = batch.tasks[index];
    Order order{.size_bytes = task.arguments.size(),
                .sources = static_cast<std::uint32_t>(task.references.size()),
                .kernel = task.kernel,
                .rows = task.rows,
                .threads = task.threads,
                .timed = task.timeout_s > 0,
                .feeds = task.feeds};
    if (order.sources != 0) {
      inbox.pad(alignof(Source));
      order.sources_offset_bytes = inbox.size();
      order.arguments_apart = task.references.back().input == wire::all_arguments;
      for (std::uint32_t count = 0; count < order.sources; ++count) inbox.put(sources[*use++]);
    }
    inbox.pad(ByteSink::alignment);
    order.offset_bytes = inbox.size();
    inbox.append(task.arguments.span());
    inbox.put_at(index * sizeof(Order), order);
  }
}

}  // namespace kernelcast::worker
