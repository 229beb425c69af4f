#include "worker/kernel_habits.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include <link.h>
#include <unistd.h>

namespace kernelcast::worker {
namespace {

// How names start after any underscores, so that each also covers variants such as `fopen64`.
constexpr auto meddling = std::to_array<std::string_view>({"open",
                                                           "fopen",
                                                           "freopen",
                                                           "popen",
                                                           "creat",
                                                           "close",
                                                           "fclose",
                                                           "dup",
                                                           "pipe",
                                                           "socket",
                                                           "accept",
                                                           "fcntl",
                                                           "eventfd",
                                                           "memfd_create",
                                                           "mkstemp",
                                                           "tmpfile",
                                                           "chdir",
                                                           "fchdir",
                                                           "umask",
                                                           "setrlimit",
                                                           "prlimit",
                                                           "feset",
                                                           "feenable",
                                                           "ZNSt13basic_filebuf",
                                                           "ZNSt13basic_fstream",
                                                           "ZNSt14basic_ifstream",
                                                           "ZNSt14basic_ofstream",
                                                           "ZNSt10filesystem12current_path"});
constexpr auto signalling = std::to_array<std::string_view>(
    {"signal", "sysv_signal", "sigaction", "sigprocmask", "pthread_sigmask", "alarm", "ualarm",
     "setitimer", "timer_", "syscall"});
constexpr auto threading = std::to_array<std::string_view>(
    {"pthread_create", "thrd_create", "ZNSt6thread", "timer_create", "kmpc_fork"});

/// Empty if the file is too short.
template <class Item>
std::vector<Item> read_items(const Descriptor& file, std::uint64_t offset, std::size_t size_bytes) {
  std::vector<Item> items(size_bytes / sizeof(Item));
  const std::size_t wanted = items.size() * sizeof(Item);
  if (!std::cmp_equal(::pread(file.get(), items.data(), wanted, static_cast<off_t>(offset)),
                      wanted)) {
    items.clear();
  }
  return items;
}

void note_import(Habits& habits, std::string_view name) {
  while (name.starts_with('_')) name.remove_prefix(1);
  const auto starts_it = [&](std::string_view start) { return name.starts_with(start); };
  habits.uses_signals |= std::ranges::any_of(signalling, starts_it);
  habits.meddles |= habits.uses_signals || std::ranges::any_of(meddling, starts_it);
  habits.starts_threads |= std::ranges::any_of(threading, starts_it);
}

}  // namespace

Habits habits_of(const Descriptor& code) {
  Habits habits;
  const auto header = read_items<ElfW(Ehdr)>(code, 0, sizeof(ElfW(Ehdr)));
  if (header.empty()) return habits;
  const auto sections =
      read_items<ElfW(Shdr)>(code, header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));
  const auto table = std::ranges::find(sections, ElfW(Word){SHT_DYNSYM}, &ElfW(Shdr)::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return habits;
  const ElfW(Shdr) & texts = sections[table->sh_link];
  std::vector<char> names = read_items<char>(code, texts.sh_offset, texts.sh_size);
  names.push_back('\0');
  for (const auto& symbol : read_items<ElfW(Sym)>(code, table->sh_offset, table->sh_size)) {
    if (symbol.st_shndx == SHN_UNDEF && symbol.st_name < names.size()) {
      note_import(habits, &names[symbol.st_name]);
    }
  }
  return habits;
}

}  // namespace kernelcast::worker
