// What the compile helper and its owner say to each other: a request, then its reply, in turn.
//
// The helper is started as `kernelcast-compiler --serve VERSION OWNER_PID`, with a stream socket as
// descriptor `socket_fd`. A message is a uint64 count and that many bytes of msgpack.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <kernelcast/source.hpp>

#include "kernel_registry/requirements.hpp"
#include "support/bytes.hpp"

namespace kernelcast::compiler_protocol {

constexpr const char* program = "kernelcast-compiler";
constexpr const char* version = "3";
constexpr int socket_fd = 3;
/// The helper's exit status after an error that LLVM can't return from, and that would recur. The
/// reason is on its standard error.
constexpr int fatal_error_status = 70;
/// Likewise after passing a limit. The reason starts with `compile_limit_heading`.
constexpr int over_limit_status = 71;

struct SourceText {
  std::string file;  ///< Its name in diagnostics, and where its own includes look.
  std::string code;
  Language language = Language::c;

  auto fields() { return std::tie(file, code, language); }
};

struct DefineRequest {
  std::string folder;  ///< What relative paths start from.
  std::vector<SourceText> sources;
  std::string entry;
  std::string shapes;
  std::string setup;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  Requirements requirements;

  auto fields() {
    return std::tie(folder, sources, entry, shapes, setup, defines, include_dirs,
                    requirements.libraries, requirements.fast_math, requirements.openmp,
                    requirements.debug, requirements.min_cpu);
  }
};

/// From a front end that writes the row function itself.
struct RowsRequest {
  std::vector<Bytes> modules;  ///< Text or bitcode.
  Bytes signature;             ///< As `pack_signature` writes it.
  std::string name;
  std::vector<std::string> labels;  ///< The signature's.
  Requirements requirements;

  auto fields() {
    return std::tie(modules, signature, name, labels, requirements.libraries,
                    requirements.fast_math);
  }
};

struct BindRequest {
  /// A constant, or if `callee_body` isn't empty a kernel.
  struct Argument {
    std::uint32_t slot = 0;
    std::vector<std::int64_t> extents;
    Bytes elements;
    Bytes callee_body;
    Bytes callee_labels;

    auto fields() { return std::tie(slot, extents, elements, callee_body, callee_labels); }
  };

  Bytes body;
  Bytes labels;
  std::vector<Argument> arguments;

  auto fields() { return std::tie(body, labels, arguments); }
};

struct BuildRequest {
  Bytes body;
  std::string cpu;

  auto fields() { return std::tie(body, cpu); }
};

/// What the helper may spend on one request.
struct Allowance {
  double time_s = 0;
  std::uint64_t memory_bytes = 0;

  auto fields() { return std::tie(time_s, memory_bytes); }
};

/// Exactly one of the optional members is set.
struct Request {
  std::optional<DefineRequest> define;
  std::optional<BindRequest> bind;
  std::optional<BuildRequest> build;
  std::optional<RowsRequest> rows;
  Allowance allowance;

  auto fields() { return std::tie(define, bind, build, rows, allowance); }
};

struct Reply {
  std::optional<std::string> error;  ///< A CompileError's message.
  Bytes product;                     ///< A definition's body, or a shared object.
  Bytes labels;
  std::string warnings;
  Bytes observations;  ///< What the front end saw beyond the request: files, and their absence.
  bool last = false;   ///< The helper is worn out, and the next request needs a new one.
  bool over_limit = false;  ///< The error is a LimitError's.

  auto fields() {
    return std::tie(error, product, labels, warnings, observations, last, over_limit);
  }
};

/// False if the other side is gone.
bool send(int socket, const Request& request);
bool send(int socket, const Reply& reply);

/// Empty if the other side is gone. Throws FormatError.
std::optional<Request> receive_request(int socket);
std::optional<Reply> receive_reply(int socket);

}  // namespace kernelcast::compiler_protocol
