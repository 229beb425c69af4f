// The cache of native code: hits, keys, damage and folders that can't be used.
#include "kernel_registry/native_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <catch2/catch.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/programs.hpp"
#include "harness/surroundings.hpp"
#include "kernel_registry/cache_inventory.hpp"
#include "kernel_registry/libraries.hpp"
#include "kernel_registry/loader.hpp"

namespace kernelcast::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

struct CacheFixture {
  Definition answering(int answer) {
    const auto code = "int answer(void) { return " + std::to_string(answer) + "; }";
    return compiler.define(Source::text(code, Language::c), {});
  }

  /// Whether it had to compile. Checks that the code is that of `kernel`.
  bool compiles(NativeCache& source) const {
    NativeCode code = source.obtain(kernel.id, kernel.packed.body);
    const LoadedKernel loaded(std::move(code.file));
    Buffer results;
    REQUIRE_FALSE(Caller(loaded, 100).call({}, results).failure);
    CHECK(ByteReader(results.span()).get<int>() == 42);
    CHECK(code.libraries_digest == digest_of_libraries({}));
    return code.compiled;
  }

  [[nodiscard]] std::vector<fs::path> entries() const {
    std::vector<fs::path> files{fs::directory_iterator(folder), fs::directory_iterator()};
    std::erase_if(files, [](const fs::path& file) { return file.extension() != ".native"; });
    return files;
  }

  TemporaryFolder root;
  fs::path folder = root.path() / "nested/cache";
  CompilerClient compiler;
  Definition kernel = answering(42);
  NativeCache cache{folder, "", compiler};
  Warnings warnings;
};

}  // namespace

TEST_CASE_METHOD(CacheFixture, "A kernel is compiled once and a later cache needs no compiler") {
  CHECK_FALSE(cache.find(kernel.id, kernel.packed.body));
  CHECK(compiles(cache));
  CHECK_FALSE(compiles(cache));

  CompilerClient unusable;
  unusable.interrupt();
  NativeCache restarted(folder, "", unusable);
  CHECK(restarted.find(kernel.id, kernel.packed.body));
  CHECK_FALSE(compiles(restarted));
  const Definition other = answering(1);
  CHECK_THROWS_AS(restarted.obtain(other.id, other.packed.body), CompilerInterrupted);
  CHECK(entries().size() == 1);
  CHECK(warnings.text().empty());
}

TEST_CASE_METHOD(CacheFixture, "The cache is private and its code is handed out sealed") {
  const mode_t before = ::umask(0);
  const NativeCode code = cache.obtain(kernel.id, kernel.packed.body);
  ::umask(before);
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
  CHECK(fs::status(entries().at(0)).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(::write(code.file.get(), "x", 1) == -1);
  CHECK(::ftruncate(code.file.get(), 0) == -1);
}

TEST_CASE_METHOD(CacheFixture, "Code for a CPU level is kept apart from code for this CPU") {
  CHECK(compiles(cache));
  const std::vector<std::string> levels = HostCpu::detect().levels();
  for (const std::string& level : levels) {
    NativeCache limited(folder, level, compiler);
    CHECK(compiles(limited));
    CHECK_FALSE(compiles(limited));
  }
  CHECK_FALSE(compiles(cache));
  CHECK(entries().size() == levels.size() + 1);
  CHECK_THROWS_AS(NativeCache(folder, "pentium", compiler), ArgumentError);
}

TEST_CASE_METHOD(CacheFixture, "A damaged entry gives one warning and is compiled again") {
  compiles(cache);
  const fs::path entry = entries().at(0);
  const std::string sound(text_of(read_file(entry).span()));
  std::vector<std::string> damaged{"", sound.substr(0, 30), sound.substr(0, sound.size() - 1),
                                   sound + "x"};
  // The magic, the version, the key, the checksum and the code.
  for (const std::size_t offset : {0UL, 16UL, 20UL, 52UL, sound.size() / 2}) {
    damaged.emplace_back(sound).at(offset) ^= 1;
  }
  for (const std::string& content : damaged) {
    const std::ptrdiff_t before = warnings.count();
    replace_file(entry, bytes_of(content), 0600);
    CHECK_FALSE(cache.find(kernel.id, kernel.packed.body));
    CHECK(compiles(cache));
    CHECK_FALSE(compiles(cache));
    CHECK(warnings.count() == before + 1);
  }
  CHECK_THAT(warnings.text(), Contains(entry.string() + " is damaged"));
}

TEST_CASE_METHOD(CacheFixture, "Another kernel's sound entry under this name is not run") {
  const Definition other = answering(1);
  cache.obtain(other.id, other.packed.body);
  const Buffer others = read_file(entries().at(0));
  fs::remove(entries().at(0));
  compiles(cache);
  replace_file(entries().at(0), others.span(), 0600);
  CHECK(compiles(cache));
  CHECK_THAT(warnings.text(), Contains("another entry's key"));
}

TEST_CASE_METHOD(CacheFixture, "A definition is never cached under another's ID") {
  CHECK_THROWS_AS(cache.obtain(kernel.id, answering(1).packed.body), CompileError);
  CHECK(compiles(cache));
}

TEST_CASE_METHOD(CacheFixture, "A folder that others can write to is neither read nor written") {
  compiles(cache);
  const auto opened = GENERATE(fs::perms::group_write, fs::perms::others_write);
  fs::permissions(folder, opened, fs::perm_options::add);
  CHECK(compiles(cache));
  fs::remove(entries().at(0));
  CHECK(compiles(cache));
  CHECK(entries().empty());
  CHECK(warnings.count() == 1);
  CHECK_THAT(warnings.text(), Contains("other users can write to " + folder.string()));
}

TEST_CASE_METHOD(CacheFixture, "An entry that others can write to is not run") {
  compiles(cache);
  fs::permissions(entries().at(0), fs::perms::others_write, fs::perm_options::add);
  CHECK(compiles(cache));
  CHECK(warnings.count() == 1);
}

TEST_CASE_METHOD(CacheFixture, "A folder that can't be made gives one warning and fails nothing") {
  write_file(folder.parent_path(), "a file is in the way");
  CHECK(compiles(cache));
  CHECK(compiles(cache));
  CHECK(warnings.count() == 1);
  CHECK_THAT(warnings.text(), Contains(folder.string()) && Contains("KERNELCAST_CACHE_DIR"));
}

TEST_CASE_METHOD(CacheFixture, "An entry that can't be read or replaced gives one warning") {
  compiles(cache);
  const fs::path entry = entries().at(0);
  fs::remove(entry);
  fs::create_directory(entry);
  CHECK(compiles(cache));
  CHECK(compiles(cache));
  CHECK(warnings.count() == 1);
  CHECK(entries().size() == 1);
}

TEST_CASE_METHOD(CacheFixture, "A folder that is removed meanwhile is made again") {
  compiles(cache);
  fs::remove_all(folder);
  CHECK(compiles(cache));
  CHECK_FALSE(compiles(cache));
  CHECK(warnings.text().empty());
}

TEST_CASE_METHOD(CacheFixture, "Threads that race on an empty cache compile once") {
  std::atomic<int> compilations = 0;
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread(
          [&] { compilations += cache.obtain(kernel.id, kernel.packed.body).compiled ? 1 : 0; });
    }
  }
  CHECK(compilations == 1);
  CHECK_FALSE(compiles(cache));
  CHECK(entries().size() == 1);
  CHECK(warnings.text().empty());
}

TEST_CASE_METHOD(CacheFixture, "A folder that another user owns is not used") {
  compiles(cache);
  // Only root can give a folder away. Anyone else gets one that root owns and nobody can write to.
  const bool given_away = ::chown(folder.c_str(), ::geteuid() + 1, -1) == 0;
  NativeCache theirs(given_away ? folder : "/proc", "", compiler);
  CHECK_FALSE(theirs.find(kernel.id, kernel.packed.body));
  CHECK_THAT(
      theirs.obtain(kernel.id, kernel.packed.body).reason,
      Contains("the cache is unusable") && Contains(given_away ? "another user owns" : "/proc"));
  CHECK(warnings.count() == 1);
}

TEST_CASE_METHOD(CacheFixture, "All users of one bad folder in a process share one warning") {
  write_file(folder.parent_path(), "a file is in the way");
  CHECK(compiles(cache));
  CHECK_FALSE(CacheFolder(folder / "").store(kernel.id.hex() + ".define", {}, {}).empty());
  CHECK(warnings.count() == 1);
}

TEST_CASE_METHOD(CacheFixture, "A hit tells why its entry was compiled") {
  const std::string reason = cache.obtain(kernel.id, kernel.packed.body).reason;
  CHECK_THAT(reason, Contains("never compiled here before"));
  CHECK(cache.find(kernel.id, kernel.packed.body)->reason == reason);
  const auto listed = native_entries(folder, kernel.id.hex().substr(0, 8));
  REQUIRE(listed.size() == 1);
  CHECK((listed[0].id == kernel.id && listed[0].reason == reason && listed[0].for_this_host));
  CHECK(native_entries(folder, answering(1).id.hex()).empty());
}

TEST_CASE("The digest of a kernel's libraries follows their content and not their place") {
  const TemporaryFolder folder;
  const auto digest_with = [&](const std::string& system_library, const std::string& place) {
    Requirements requirements;
    requirements.libraries = {system_library};
    fs::create_directories(folder.path() / place);
    const fs::path copy = folder.path() / place / "libmine.so";
    fs::copy_file(find_libraries(requirements).front().path, copy);
    requirements.libraries = {copy};
    return digest_of_libraries(requirements);
  };
  const Digest first = digest_with("libm.so.6", "here");
  CHECK(digest_with("libm.so.6", "there") == first);
  CHECK(digest_with("libgcc_s.so.1", "other") != first);
  CHECK(digest_of_libraries({}) != first);
}

TEST_CASE_METHOD(CacheFixture, "Code is not served once its library has changed or gone") {
  const fs::path library = root.path() / "libmine.so";
  const std::string original = find_libraries({.libraries = {"libgcc_s.so.1"}}).at(0).path;
  fs::copy_file(original, library);
  kernel = compiler.define(Source::text("int answer(void) { return 42; }", Language::c),
                           {.libraries = {library}});
  CHECK(cache.obtain(kernel.id, kernel.packed.body).compiled);
  CHECK(cache.find(kernel.id, kernel.packed.body));

  replace_file(library, read_file(original).span());
  CHECK_FALSE(cache.find(kernel.id, kernel.packed.body));
  CHECK_FALSE(native_entries(folder).at(0).for_this_host);
  CHECK_THAT(cache.obtain(kernel.id, kernel.packed.body).reason,
             Contains("the library " + library.string() + " differs"));

  fs::remove(library);
  CHECK_FALSE(cache.find(kernel.id, kernel.packed.body));
  CHECK_THROWS_AS(cache.obtain(kernel.id, kernel.packed.body), MissingLibrary);
}

TEST_CASE("A reason names each fact that differs and both of its values") {
  const BuildFacts now = host_facts("");
  CHECK(differences(now, now).empty());
  for (std::size_t index = 0; index < now.size(); ++index) {
    BuildFacts before = now;
    before[index] = {now[index].subject, "older", {}};
    CHECK(key_of({}, before) != key_of({}, now));
    CHECK(differences(before, now) ==
          std::vector{now[index].subject + " differs: it was older and is " + now[index].shown});
  }
}

TEST_CASE("The default cache folder comes from the environment") {
  const Setting home("HOME", "/home/ada");
  const Setting no_choice("KERNELCAST_CACHE_DIR", nullptr);
  const Setting relative("XDG_CACHE_HOME", "ignored");
  CHECK(default_cache_dir() == "/home/ada/.cache/kernelcast");
  const Setting absolute("XDG_CACHE_HOME", "/scratch");
  CHECK(default_cache_dir() == "/scratch/kernelcast");
  const Setting choice("KERNELCAST_CACHE_DIR", "here");
  CHECK(default_cache_dir() == "here");
}

}  // namespace kernelcast::testing
