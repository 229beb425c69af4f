// What comes from a peer: frames, envelopes, records, depots' notes, and packed arguments.
#include <array>

#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/linked_call.hpp"
#include "kernel_registry/unlinked.hpp"
#include "store/note.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "wire/activity.hpp"
#include "wire/envelope.hpp"
#include "wire/frames.hpp"
#include "wire/list.hpp"
#include "wire/spans.hpp"

namespace kernelcast::fuzz {
namespace {

/// The input is frames, each after a byte that counts it.
void parse_frames(ByteSpan input) {
  wire::Reassembly reassembly;
  Buffer sent;
  for (ByteReader reader(input); !reader.done();) {
    const ByteSpan bytes = reader.take(reader.get<std::uint8_t>());
    zmq::message_t message(bytes.data(), bytes.size());
    const wire::Frame frame = wire::read_frame(message);
    const std::size_t claimed_bytes = frame.head.envelope_bytes;
    // A size within the limit is reserved but not touched, which libFuzzer can't tell from a use.
    if (claimed_bytes > wire::mebibyte && claimed_bytes <= wire::max_envelope_bytes) return;
    sent.append(frame.content);
    if (const auto envelope = reassembly.adopt(message)) {
      require(envelope->size() == claimed_bytes && same(envelope->span(), sent.span()));
      sent.clear();
    }
  }
}

Seeds frame_seeds() {
  Buffer frames;
  for (const std::string_view content : {"whole.", "ha", "lves"}) {
    const zmq::message_t frame = wire::make_frame({.envelope_bytes = 6}, bytes_of(content));
    frames.put(static_cast<std::uint8_t>(frame.size()));
    frames.append({frame.data<std::byte>(), frame.size()});
  }
  return {Bytes(std::move(frames))};
}

Bytes envelope_of(const wire::Message& message) {
  wire::Outbox outbox;
  outbox.add(message);
  return Bytes(std::move(outbox.take().front()));
}

void parse_envelope(ByteSpan input) {
  for (ByteReader reader(input); !reader.done();) {
    const wire::Received received = wire::read_message(reader);
    require(lies_within(received.records, input));
    const Bytes written = envelope_of(received.message);
    ByteReader again(written.span());
    require(envelope_of(surely([&] { return wire::read_message(again); }).message) == written);
  }
}

template <std::size_t... Number>
Seeds every_message(std::index_sequence<Number...> /*numbers*/) {
  return {envelope_of(wire::Message(std::in_place_index<Number>))...};
}

Seeds envelope_seeds() {
  Seeds seeds = every_message(std::make_index_sequence<std::variant_size_v<wire::Message>>());
  seeds.push_back(envelope_of(wire::WorkerHello{.name = "node", .remnants = {{}}}));
  seeds.push_back(
      envelope_of(wire::Explanation{.names = {"norm"}, .workers = {{}}, .delays = {{}}}));
  seeds.push_back(envelope_of(wire::StatusReply{.status = {.workers = {{}}, .kernels = {{}}}}));
  return seeds;
}

template <class Record>
Bytes written(const Record& record) {
  Buffer sink;
  wire::write_record(sink, record);
  return Bytes(std::move(sink));
}

template <auto read>
void parse_records(ByteSpan input) {
  for (ByteReader reader(input); !reader.done();) {
    const Bytes once = written(read(reader));
    ByteReader again(once.span());
    require(written(surely([&] { return read(again); })) == once && again.done());
  }
}

Seeds task_seeds() {
  const ByteSpan twelve = bytes_of("twelve bytes");
  return {written(wire::TaskRecord{1, 2, 3, twelve, twelve, twelve})};
}

Seeds result_seeds() {
  return {written(wire::ResultRecord{.payload = bytes_of("value"), .output = bytes_of("hello")})};
}

Bytes encoded(const Failure& failure) {
  Buffer sink;
  wire::encode_failure(sink, failure);
  return Bytes(std::move(sink));
}

void parse_failure(ByteSpan input) {
  const Failure failure = wire::decode_failure(input);
  require(surely([&] { return wire::decode_failure(encoded(failure).span()); }) == failure);
  try {
    throw_failure(failure);
  } catch (const Error& error) {
    require(!name_of(failure_of(error, FailureKind::cluster).kind).empty());
  }
}

Seeds failure_seeds() { return {encoded({FailureKind::kernel, "no root", 1, "ValueError"})}; }

void parse_spans(ByteSpan input) {
  require(same(wire::encode_spans(wire::decode_spans(input, 4)).span(), input));
}

Seeds span_seeds() { return {wire::encode_spans({9, {{.ago_ns = 5, .tasks = 2, .slot = 3}}})}; }

template <auto decode>
void parse_activity(ByteSpan input) {
  const Bytes once = encode(decode(input));
  require(encode(surely([&] { return decode(once.span()); })) == once);
}

Seeds query_seeds() { return {encode(wire::activity::Query{.spans_from = 7})}; }

Seeds report_seeds() {
  wire::activity::Report report;
  report.overview.workers.resize(1);
  report.overview.kernels.resize(1);
  report.failures.resize(1);
  report.samples.records.resize(1);
  report.timeline.ended.records.resize(1);
  return {encode(report)};
}

void parse_note(ByteSpan input) {
  require(same(store::write_note(store::read_note(input)).span(), input));
}

Seeds note_seeds() {
  return {Bytes(store::write_reason(store::NoteKind::failed, store::TransferId{1}, "gone"))};
}

/// Reads all of it, as a kernel would.
void use(const Type& type, ValueView value) {
  const Buffer once = packed(type, value);
  ByteReader again(once.span());
  require(
      same(packed(type, surely([&] { return unpack_value(again, type); })).span(), once.span()));
  if (!type.is_list()) return;
  ListReader items(type, value);
  for (std::int64_t item = 0; item < items.count(); ++item) packed(items.item_type(), items.next());
}

void use(const Type& type, const ColumnView& view, std::int64_t rows) {
  if (view.layout == Layout::whole) return use(type, {view.data.data(), view.extents});
  Column column(type);
  column.append(view, rows);
  for (std::int64_t row = 0; row < rows; ++row) use(type, column.row(row));
}

/// How arguments are packed. The input's last two bytes pick one of these, and a type.
enum class Form : std::uint8_t { value, column, broadcast, linked, linked_piece };
constexpr std::int64_t piece_rows = 3;

/// The first input is a link, whose value is the first half of `input`.
void parse_linked(ByteSpan input, std::span<const Port> ports, std::int64_t rows) {
  const std::size_t half = std::min(round_up(input.size() / 2, ByteSink::alignment), input.size());
  const std::array sequences{input.first(half)};
  const Unlinked call(ports, input.subspan(half), sequences, rows);
  for (std::size_t port = 0; port < ports.size(); ++port) {
    if (rows != 0) use(ports[port].type, call.columns[port], rows);
    if (rows == 0) use(with_leading_axes(ports[port].type, call.leading[port]), call.values[port]);
  }
}

void parse_broadcast(ByteSpan input, std::span<const Port> ports) {
  ByteReader reader(input);
  std::array<ValueView, 2> values;
  const auto leading = unpack_broadcast(reader, ports, values);
  require(broadcast_shape(ports, {}, values, leading).size() <= max_rank);
  use(with_leading_axes(ports[0].type, leading[0]), values[0]);
}

std::array<Port, 2> ports_for(const Type& type) {
  return {{{"a", type}, {"b", Type::of(Kind::int8)}}};
}

void parse_arguments(ByteSpan input) {
  if (input.size() < 2) throw FormatError("no form is picked");
  ByteSpan choices = input.last(2);
  const Type& type = take_type(choices);
  input = input.first(input.size() - 2);
  ByteReader reader(input);
  switch (static_cast<Form>(std::to_integer<int>(choices[0]) % 5)) {
    case Form::value:
      return use(type, unpack_value(reader, type));
    case Form::column:
      return use(type, unpack_column(reader, type, piece_rows), piece_rows);
    case Form::broadcast:
      return parse_broadcast(input, ports_for(type));
    case Form::linked:
      return parse_linked(input, ports_for(type), 0);
    case Form::linked_piece:
      return parse_linked(input, ports_for(type), piece_rows);
  }
}

/// What a link to such an input holds, chosen so that it must be converted.
Type given_for(Type type) {
  if (type.element.kind == Kind::int32) return Type::of(Kind::int16, type.rank);
  if (type.element.kind == Kind::int8) return Type::of(Kind::int64);
  if (type.element.kind == Kind::complex64) return Type::of(Kind::float64);
  if (type.is_list() && !type.item().is_string()) return with_leading_axes(type.item(), 1);
  if (type.element.kind == Kind::record && type.element.fields.size() == 2) {
    std::swap(type.element.fields[0].name, type.element.fields[1].name);
    std::swap(type.element.fields[0].element, type.element.fields[1].element);
  }
  return type;
}

Buffer arguments_for(const Type& type, Form form) {
  const Type given = form < Form::linked ? type : given_for(type);
  const Value value = sample_of(given);
  const Value small = sample_of(Type::of(Kind::int8));
  Buffer sink;
  if (form == Form::column) {
    Column column(type);
    for (std::int64_t row = 0; row < piece_rows; ++row) column.append(value.view());
    pack_column(sink, 0, type, column.slice(0, piece_rows), piece_rows);
  } else if (form == Form::broadcast) {
    pack_broadcast(sink, ports_for(type), std::array{value.view(), small.view()},
                   std::array<std::uint8_t, 2>{});
  } else {
    pack_value(sink, 0, given, value.view());
  }
  if (form < Form::linked) return sink;
  sink.pad(ByteSink::alignment);
  const std::array<LinkedArgument, 2> arguments{{{Link{{&given, 1}}}, {small.view()}}};
  pack_linked(sink, ports_for(type), arguments, form == Form::linked ? 0 : piece_rows);
  return sink;
}

Seeds argument_seeds() {
  Seeds seeds;
  // The last type's sample is too long for the first half of a linked call.
  for (std::size_t type = 0; type + 1 < types().size(); ++type) {
    for (const Form form :
         {Form::value, Form::column, Form::broadcast, Form::linked, Form::linked_piece}) {
      Buffer seed = arguments_for(types()[type], form);
      seed.put(static_cast<std::uint8_t>(type));
      seed.put(form);
      seeds.emplace_back(std::move(seed));
    }
  }
  return seeds;
}

}  // namespace

std::vector<Parser> parsers() {
  return {
      {"frames", parse_frames, only<FormatError>, frame_seeds},
      {"envelope", parse_envelope, only<FormatError>, envelope_seeds},
      {"tasks", parse_records<wire::read_task>, only<FormatError>, task_seeds},
      {"results", parse_records<wire::read_result>, only<FormatError>, result_seeds},
      {"failure", parse_failure, only<FormatError>, failure_seeds},
      {"note", parse_note, only<FormatError>, note_seeds},
      {"arguments", parse_arguments, only<FormatError, ArgumentError, LimitError>, argument_seeds},
      {"spans", parse_spans, only<FormatError>, span_seeds},
      {"query", parse_activity<wire::activity::decode_query>, only<FormatError>, query_seeds},
      {"report", parse_activity<wire::activity::decode_report>, only<FormatError>, report_seeds}};
}

}  // namespace kernelcast::fuzz
