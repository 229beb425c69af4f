#include "kernel_registry/build_facts.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <unistd.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "kernel_registry/libraries.hpp"
#include "kernel_registry/system_formats.hpp"
#include "support/files.hpp"
#include "support/programs.hpp"

namespace kernelcast {
namespace {

BuildFact fact(std::string subject, std::string shown, std::string_view identity) {
  return {std::move(subject), std::move(shown), digest_of(bytes_of(identity))};
}

/// The same for every copy of one build, wherever and whenever it was installed.
std::string identify_file(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<std::byte, 4096> start{};
  const ssize_t count = ::pread(file.get(), start.data(), start.size(), 0);
  if (count < 0) return path.filename();
  std::string id;
  try {
    id = build_id_in(std::span(start).first(static_cast<std::size_t>(count)));
  } catch (const FormatError&) {
    id.clear();
  }
  return id.empty() ? std::to_string(checksum_of(read_all(file.get(), path.string()).span())) : id;
}

BuildFact kernelcast_fact() {
  std::string helper;
  try {
    helper = identify_file(find_program(compiler_protocol::program));
  } catch (const Error&) {
    // Compiling says what is wrong.
    helper = "none";
  }
  return fact(
      "Kernelcast",
      fmt::format("{} (build {})", version(), digest_of(bytes_of(helper)).hex().substr(0, 8)),
      fmt::format("{} {} {}", version(), abi::version, helper));
}

/// By the file that kernels get for `soname` in this process.
BuildFact system_library_fact(const char* soname, std::string_view release = {}) {
  const std::string subject = fmt::format("the system library {}", soname);
  void* const library = ::dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return fact(subject, "missing", "");
  const link_map* map = nullptr;
  std::error_code ignored;
  std::filesystem::path file;
  if (::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
    file = std::filesystem::canonical(map->l_name, ignored);
  }
  ::dlclose(library);
  return fact(subject, release.empty() ? file.filename().string() : std::string(release),
              identify_file(file));
}

}  // namespace

BuildFacts host_facts(const std::string& cpu) {
  return {fact("the CPU", cpu.empty() ? describe_host_cpu() : cpu, HostCpu::detect().identity(cpu)),
          fact("LLVM", KERNELCAST_LLVM_VERSION, KERNELCAST_LLVM_VERSION),
          kernelcast_fact(),
          system_library_fact("libc.so.6", ::gnu_get_libc_version()),
          system_library_fact("libstdc++.so.6"),
          system_library_fact("libgcc_s.so.1")};
}

BuildFacts with_libraries(BuildFacts facts, const Requirements& requirements) {
  for (const Library& library : find_libraries(requirements)) {
    const std::string subject = "the library " + library.name;
    // A linker script makes one name stand for several files.
    if (facts.empty() || facts.back().subject != subject) {
      facts.push_back(fact(subject, library.path, library.identity));
    } else {
      facts.back() = fact(subject, facts.back().shown + " with " + library.path,
                          facts.back().identity.hex() + library.identity);
    }
  }
  return facts;
}

Digest digest_of_libraries(const Requirements& requirements) {
  Buffer all;
  for (const char* soname : {"libc.so.6", "libm.so.6"})
    all.put(system_library_fact(soname).identity);
  for (const Library& library : find_libraries(requirements)) {
    all.put(digest_of(bytes_of(identify_file(library.path))));
  }
  return digest_of(all.span());
}

bool helper_is_unchanged(const BuildFacts& facts) {
  return std::ranges::find(facts, kernelcast_fact().identity, &BuildFact::identity) != facts.end();
}

Digest key_of(const KernelId& id, const BuildFacts& facts) {
  Buffer all;
  all.put(id);
  for (const BuildFact& each : facts) all.put(each.identity);
  return digest_of(all.span());
}

std::vector<std::string> differences(const BuildFacts& before, const BuildFacts& now) {
  std::vector<std::string> found;
  for (const BuildFact& is : now) {
    const auto was = std::ranges::find(before, is.subject, &BuildFact::subject);
    if (was == before.end()) {
      found.push_back(fmt::format("{} is new: {}", is.subject, is.shown));
    } else if (was->identity != is.identity) {
      found.push_back(
          was->shown == is.shown
              ? fmt::format("{} differs, though it is still called {}", is.subject, is.shown)
              : fmt::format("{} differs: it was {} and is {}", is.subject, was->shown, is.shown));
    }
  }
  for (const BuildFact& was : before) {
    if (std::ranges::find(now, was.subject, &BuildFact::subject) == now.end()) {
      found.push_back(fmt::format("{} is gone: it was {}", was.subject, was.shown));
    }
  }
  return found;
}

}  // namespace kernelcast
