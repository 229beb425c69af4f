#include "store/exchange.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace kernelcast::store {
namespace {

Blob blob_of(Descriptor file, std::uint64_t size_bytes) {
  if (!file) throw LimitError("the value's descriptor didn't arrive: raise `ulimit -n`");
  return {std::move(file), size_bytes};
}

/// Empty if it isn't there. Throws an Error if it has another size, or can't be read.
Blob find_sized(Shelf& shelf, wire::ValueId value, std::uint64_t size_bytes) {
  Blob blob = shelf.find(value);
  if (blob && blob.size() != size_bytes) {
    throw ClusterError(fmt::format("the value has {} bytes, not {}", blob.size(), size_bytes));
  }
  return blob;
}

}  // namespace

void Exchange::start(Request request) {
  waiting_[is_brief(request.size_bytes) ? 1 : 0].push_back(std::move(request));
  advance();
}

void Exchange::drop(wire::ValueId value) {
  const auto same = [&](const Request& request) { return request.value == value; };
  for (auto& queue : waiting_) std::erase_if(queue, same);
  std::vector<TransferId> ended;
  for (const auto& [transfer, request] : started_) {
    if (same(request)) ended.push_back(transfer);
  }
  for (const auto& [transfer, arrival] : arrivals_) {
    if (side_ == Side::answering && arrival.value == value) ended.push_back(transfer);
  }
  for (const TransferId transfer : ended) {
    started_.erase(transfer);
    fail(transfer, "the value is no longer wanted");
  }
  advance();
}

bool Exchange::busy() const {
  return !started_.empty() || !arrivals_.empty() || sender_.transfers() != 0;
}

std::vector<Request> Exchange::abandon() {
  std::vector<Request> requests;
  for (auto& [transfer, request] : std::exchange(started_, {})) {
    requests.push_back(std::move(request));
  }
  for (auto& queue : std::exchange(waiting_, {})) {
    std::ranges::move(queue, std::back_inserter(requests));
  }
  if (medium_ == Medium::chunks) premises_.on_moved();
  arrivals_.clear();
  sender_ = {};
  return requests;
}

void Exchange::advance() {
  for (auto& queue : waiting_) {
    const auto alike = [&](const auto& entry) {
      return is_brief(entry.second.size_bytes) == is_brief(queue.front().size_bytes);
    };
    while (!queue.empty() && std::cmp_less(std::ranges::count_if(started_, alike), most_started)) {
      begin(std::move(queue.front()));
      queue.pop_front();
    }
  }
  send_chunks();
}

void Exchange::begin(Request request) {
  const TransferId transfer = request.transfer;
  const NoteKind kind = request.blob ? NoteKind::offer : NoteKind::ask;
  send_(write_note({kind, transfer, request.value, request.size_bytes}),
        medium_ == Medium::descriptors ? request.blob : Blob());
  if (medium_ == Medium::chunks && request.blob) {
    sender_.add(transfer, request.blob);
  } else if (medium_ == Medium::chunks) {
    arrivals_.try_emplace(transfer, request.value, request.size_bytes, premises_.segments);
  }
  started_.emplace(transfer, std::move(request));
}

void Exchange::send_chunks() {
  while (const auto chunk = sender_.next()) {
    try {
      Buffer note = chunk->read();
      premises_.sent_bytes += chunk->size_bytes;
      if (chunk->offset + chunk->size_bytes == chunk->blob.size()) premises_.on_moved();
      send_(std::move(note), {});
    } catch (const Error& error) {
      sender_.credit(chunk->size_bytes);
      fail(chunk->transfer, error.what());
    }
  }
}

void Exchange::on_note(const Note& note, Descriptor file) {
  check(note);
  const std::string reason(note.kind < NoteKind::failed ? "" : text_of(note.content));
  switch (note.kind) {
    case NoteKind::ask:
      on_ask(note);
      break;
    case NoteKind::offer:
      on_offer(note, std::move(file));
      break;
    case NoteKind::shared:
      on_shared(note, std::move(file));
      break;
    case NoteKind::chunk:
      on_chunk(note);
      break;
    case NoteKind::credit:
      sender_.credit(note.size_bytes);
      break;
    case NoteKind::taken:
      finish(note.transfer, {}, "");
      break;
    case NoteKind::failed:
      finish(note.transfer, {}, reason.empty() ? "it was refused" : reason);
      break;
    case NoteKind::ended:
      throw ClusterError(fmt::format("it ended the connection: {}", reason));
  }
  advance();
}

// A note about an unknown transfer is no fault, as it may have crossed that transfer's end.
void Exchange::check(const Note& note) const {
  const auto request = started_.find(note.transfer);
  const bool known = request != started_.end();
  bool fits = true;
  if (note.kind == NoteKind::ask || note.kind == NoteKind::offer) {
    fits = side_ == Side::answering && !arrivals_.contains(note.transfer) &&
           arrivals_.size() + sender_.transfers() < 2 * most_started;
  } else if (note.kind == NoteKind::shared) {
    fits =
        side_ == Side::asking && medium_ == Medium::descriptors && !(known && request->second.blob);
  } else if (note.kind == NoteKind::taken) {
    fits = side_ == Side::asking && (!known || request->second.blob);
  } else if (note.kind == NoteKind::chunk) {
    const auto arrival = arrivals_.find(note.transfer);
    fits = medium_ == Medium::chunks &&
           (arrival == arrivals_.end() ||
            arrival->second.sink.size() + note.content.size() <= arrival->second.size_bytes);
  }
  if (!fits) throw FormatError("a depot sent a message that doesn't fit its transfers");
}

void Exchange::on_ask(const Note& note) {
  Blob blob;
  try {
    blob = find_sized(premises_.shelf, note.value, note.size_bytes);
  } catch (const Error& error) {
    return fail(note.transfer, error.what());
  }
  if (!blob) {
    fail(note.transfer, "its holder doesn't have the value");
  } else if (medium_ == Medium::descriptors) {
    send_(write_note({NoteKind::shared, note.transfer}), std::move(blob));
  } else {
    sender_.add(note.transfer, std::move(blob));
  }
}

void Exchange::on_offer(const Note& note, Descriptor file) {
  if (!premises_.on_pushed) return fail(note.transfer, "only the scheduler accepts pushed values");
  if (medium_ == Medium::chunks) {
    arrivals_.try_emplace(note.transfer, note.value, note.size_bytes, premises_.segments);
    return;
  }
  try {
    arrived(note.transfer, note.value, blob_of(std::move(file), note.size_bytes));
  } catch (const Error& error) {
    fail(note.transfer, error.what());
  }
}

void Exchange::on_shared(const Note& note, Descriptor file) {
  const auto found = started_.find(note.transfer);
  if (found == started_.end()) return;
  try {
    finish(note.transfer, blob_of(std::move(file), found->second.size_bytes), "");
  } catch (const Error& error) {
    finish(note.transfer, {}, error.what());
  }
}

void Exchange::on_chunk(const Note& note) {
  premises_.received_bytes += note.content.size();
  owed_bytes_ += note.content.size();
  if (owed_bytes_ >= credit_step_bytes) {
    send_(write_note({.kind = NoteKind::credit, .size_bytes = std::exchange(owed_bytes_, 0)}), {});
  }
  const auto found = arrivals_.find(note.transfer);
  if (found == arrivals_.end()) return premises_.on_moved();
  Arrival& arrival = found->second;
  try {
    if (arrival.sink.empty()) arrival.sink.expect(arrival.size_bytes);
    arrival.sink.append(note.content);
    if (arrival.sink.size() < arrival.size_bytes) return;
    arrived(note.transfer, arrival.value, arrival.sink.seal());
  } catch (const Error& error) {
    fail(note.transfer, error.what());
  }
}

void Exchange::arrived(TransferId transfer, wire::ValueId value, Blob blob) {
  if (side_ == Side::answering) {
    premises_.shelf.add(value, blob);
    premises_.on_pushed(value, blob.size());
    send_(write_note({NoteKind::taken, transfer}), {});
  }
  finish(transfer, std::move(blob), "");
}

void Exchange::fail(TransferId transfer, const std::string& trouble) {
  send_(write_reason(NoteKind::failed, transfer, trouble), {});
  finish(transfer, {}, trouble);
}

void Exchange::finish(TransferId transfer, Blob blob, const std::string& trouble) {
  sender_.remove(transfer);
  arrivals_.erase(transfer);
  if (medium_ == Medium::chunks) premises_.on_moved();
  if (const auto request = started_.extract(transfer)) {
    premises_.on_finished(request.mapped(), std::move(blob), trouble);
  }
}

}  // namespace kernelcast::store
