// What is read from disk: `.kernel` files, caches, jobs, and the cluster's and system's files.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel_registry/blocks.hpp"
#include "kernel_registry/circumstances.hpp"
#include "kernel_registry/dimensions.hpp"
#include "kernel_registry/native_record.hpp"
#include "kernel_registry/observations.hpp"
#include "kernel_registry/signature_codec.hpp"
#include "kernel_registry/system_formats.hpp"
#include "store/memo_file.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/fuzz/job_parsers.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::fuzz {
namespace {

constexpr std::size_t small_bytes = 4096;

/// Whatever signature is accepted, a call may be checked against it.
void use(const Signature& signature) {
  require(!describe(signature).empty());
  const std::vector<std::int64_t> extents(max_rank, 0);
  alignas(ByteSink::alignment) static constexpr std::array<std::byte, 8> three{std::byte{3}};
  const std::vector<ValueView> inputs(signature.parameters.size(), {three.data(), extents.data()});
  if (!unbound_of(signature).empty()) return;
  Dimensions(signature).solve(std::span(inputs).first(inputs_of(signature).size()));
}

void parse_kernel_file(ByteSpan input) {
  const Definition definition = decode_kernel_file(input);
  require(same(encode_kernel_file(definition).span(), input));
  const Bytes body = pack_body(unpack_body(definition.packed.body));
  require(pack_body(surely([&] { return unpack_body(body); })) == body);
  if (!definition.packed.labels.empty()) {
    require(pack_labels(definition.name, definition.signature, definition.texts) ==
            definition.packed.labels);
  }
  use(definition.signature);
}

Buffer file_of(const PackedDefinition& packed) {
  return encode_kernel_file({.id = id_of(packed.body.span()), .packed = packed});
}

/// The input is a body as a block, then labels. They get the checksums that let them through.
void parse_kernel_content(ByteSpan input) {
  ByteReader reader(input);
  const Bytes body = Bytes::copy_of(blocks::take_block(reader));
  parse_kernel_file(file_of({body, Bytes::copy_of(reader.take(reader.remaining()))}).span());
}

Buffer packed(const Signature& signature) {
  Buffer sink;
  pack_signature(sink, signature);
  return sink;
}

/// Within a body, a signature can't change its length unless two counts change with it.
void parse_signature(ByteSpan input) {
  ByteReader reader(input);
  const Signature signature = unpack_signature(reader);
  require(same(packed(signature).span(), input.first(reader.offset())));
  use(signature);
}

Signature signature_with(const Type& type) {
  const Type count = Type::of(Kind::int64);
  const Extent n{{Term::Op::variable, 1}};
  const Extent twice{n[0], {Term::Op::number, 2}, {Term::Op::multiply}};
  Signature signature{{{"x", Type::of(Kind::float64, 1), Role::input, {n}},
                       {"n", count, Role::dimension},
                       {"y", Type::of(Kind::float32, 1), Role::output, {twice}, 4},
                       {"z", type, Role::input, std::vector<Extent>(type.rank)}},
                      {count, type}};
  if (type.is_bytes())
    signature.parameters[3] = {
        .name = "f", .role = Role::function, .callee = {{type}, count.element}};
  return signature;
}

Seeds signature_seeds() {
  Seeds seeds;
  for (const Type& type : types()) seeds.emplace_back(packed(signature_with(type)));
  return seeds;
}

PackedDefinition sample_definition() {
  const Signature signature = signature_with(types().back());
  return {pack_body({"x86_64-pc-linux-gnu", "22", "", 1, {{"fast_math", "1"}}, signature}),
          pack_labels("f", signature, {"f.c:1: assert(n)"})};
}

Seeds kernel_file_seeds() { return {Bytes(file_of(sample_definition()))}; }

Seeds kernel_content_seeds() {
  Buffer seed;
  blocks::put_block(seed, sample_definition().body.span());
  seed.append(sample_definition().labels.span());
  return {Bytes(std::move(seed))};
}

void parse_native_record(ByteSpan input) {
  const Bytes once(NativeRecord::unpack(Bytes::copy_of(input)).pack());
  require(Bytes(surely([&] { return NativeRecord::unpack(once); }).pack()) == once);
}

Seeds native_record_seeds() {
  return {Bytes(
      NativeRecord{.reason = "new", .options = {{"a", "b"}}, .facts = {{"CPU", "any"}}}.pack())};
}

void parse_observations(ByteSpan input) {
  const Bytes once = Observations::unpack(input).pack();
  require(surely([&] { return Observations::unpack(once.span()); }).pack() == once);
}

Seeds observation_seeds() { return {Observations{{{Question::content, "a.h", "x"}}, true}.pack()}; }

Bytes packed(const Circumstances& circumstances) {
  Buffer sink;
  pack_circumstances(sink, circumstances);
  return Bytes(std::move(sink));
}

void parse_circumstances(ByteSpan input) {
  ByteReader reader(input);
  const Bytes again = packed(unpack_circumstances(reader));
  require(same(again.span(), input.first(reader.offset())));
}

Seeds circumstance_seeds() {
  return {packed(Circumstances{{Circumstance::Kind::option, "entry", {"f"}}})};
}

// ---- Parsers that open their files themselves

const std::filesystem::path& folder() {
  static const TemporaryFolder made;
  return made.path();
}

std::filesystem::path saved(const std::string& name, ByteSpan content) {
  std::filesystem::remove(folder() / name);
  replace_file(folder() / name, content, S_IRUSR | S_IWUSR);
  return folder() / name;
}

Seeds content_of(const std::string& name) { return {Bytes(read_file(folder() / name))}; }

void parse_cache_entry(ByteSpan input) {
  saved("entry", input);
  const Bytes content = CacheFiles::make(folder()).read("entry").value();
  require(same(content.span(), input.subspan(CacheFiles::entry_bytes(0))));
}

Seeds cache_entry_seeds() {
  CacheFiles::make(folder()).write("entry", {}, bytes_of("content"));
  return content_of("entry");
}

void parse_memo(ByteSpan input) {
  const std::string name = store::memo_name({});
  saved(name, input);
  const auto results = store::read_memo(CacheFiles::make(folder()), name, false).value().map();
  require(store::memo_file_bytes(results.size()) == input.size());
  require(same(results.span(), input.first(results.size())));
}

Seeds memo_seeds() {
  store::write_memo(CacheFiles::make(folder()), {}, bytes_of("results"));
  return content_of(store::memo_name({}));
}

void parse_cluster_file(ByteSpan input) {
  const auto path = saved("cluster.json", input);
  const wire::ClusterFile cluster = wire::read_cluster_file(path);
  wire::write_cluster_file(path, cluster);
  const wire::ClusterFile again = surely([&] { return wire::read_cluster_file(path); });
  require(again.addresses == cluster.addresses &&
          again.member_keys.public_key == cluster.member_keys.public_key);
}

Seeds cluster_file_seeds() {
  const auto keys = wire::KeyPair::from_secret(std::string(40, '1'));
  wire::write_cluster_file(folder() / "cluster.json", {{"tcp://head:7000"}, keys.public_key, keys});
  return content_of("cluster.json");
}

// ---- The system's files

void parse_build_id(ByteSpan input) {
  require(text_of(input).find(build_id_in(input)) != std::string_view::npos);
}

Seeds build_id_seeds() {
  std::array<std::byte, small_bytes / 4> start{};
  const Descriptor program(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  require(::read(program.get(), start.data(), start.size()) == std::ssize(start));
  return {Bytes::copy_of(start)};
}

void parse_linkers_list(ByteSpan input) {
  for (const std::string& path : paths_in_loader_cache(text_of(input))) {
    require(text_of(input).find(path) != std::string_view::npos);
  }
  for (const std::string& name : inputs_in_script(std::string(text_of(input))))
    require(name.size() < input.size());
}

Seeds linkers_list_seeds() {
  std::string cache = "glibc-ld.so.cache1.1\1";
  cache.resize(80);
  return texts({cache, "/* script */ GROUP ( /lib/libm.so.6 AS_NEEDED ( -lmvec ) )"});
}

}  // namespace

std::vector<Parser> parsers() {
  constexpr auto of_kernels = only<FormatError, LimitError, ArgumentError>;
  std::vector<Parser> all{
      {"kernel-file", parse_kernel_file, of_kernels, kernel_file_seeds},
      {"kernel-content", parse_kernel_content, of_kernels, kernel_content_seeds},
      {"signature", parse_signature, of_kernels, signature_seeds},
      {"native", parse_native_record, only<FormatError>, native_record_seeds},
      {"observations", parse_observations, only<FormatError>, observation_seeds},
      {"circumstances", parse_circumstances, only<FormatError>, circumstance_seeds},
      {"cache-entry", parse_cache_entry, only<DamagedEntry>, cache_entry_seeds},
      {"memo", parse_memo, only<DamagedEntry>, memo_seeds},
      {"cluster", parse_cluster_file, only<ClusterError, LimitError>, cluster_file_seeds},
      {"build-id", parse_build_id, only<FormatError>, build_id_seeds},
      {"linkers-list", parse_linkers_list, only<>, linkers_list_seeds}};
  for (const Parser& parser : job_parsers()) all.push_back(parser);
  return all;
}

}  // namespace kernelcast::fuzz
