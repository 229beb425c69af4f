// Loops over an envelope's messages, and over a message's records.
#pragma once

#include "wire/envelope.hpp"

namespace kernelcast::simulator {

template <class Visit>
void for_each_message(const Bytes& envelope, Visit visit) {
  for (ByteReader reader(envelope.span()); !reader.done();) visit(wire::read_message(reader));
}

template <class Visit>
void for_each_task(ByteSpan records, Visit visit) {
  for (ByteReader reader(records); !reader.done();) visit(wire::read_task(reader));
}

template <class Visit>
void for_each_result(ByteSpan records, Visit visit) {
  for (ByteReader reader(records); !reader.done();) visit(wire::read_result(reader));
}

template <class Visit>
void for_each_id(ByteSpan records, Visit visit) {
  for (ByteReader reader(records); !reader.done();) visit(reader.get<wire::TaskId>());
}

}  // namespace kernelcast::simulator
