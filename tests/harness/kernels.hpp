// Small kernels that tests of the client and the cluster share.
#pragma once

#include <string>
#include <string_view>

#include <kernelcast/kernelcast.hpp>

namespace kernelcast::testing {

inline Source c_text(std::string code) { return Source::text(std::move(code), Language::c); }
inline Source cpp_text(std::string code) { return Source::text(std::move(code), Language::cpp); }

inline Kernel<long(long, long)> define_add(Client& client) {
  return client.define<long(long, long)>(c_text("long add(long a, long b) { return a + b; }"));
}

/// `gate(entered, open)` creates the first file, waits for the second, and returns its process ID.
inline Kernel<int(std::string_view, std::string_view)> define_gate(Client& client) {
  return client.define<int(std::string_view, std::string_view)>(c_text(R"(
      #include <stdio.h>
      #include <unistd.h>
      int gate(const char* entered, const char* open) {
        fclose(fopen(entered, "w"));
        while (access(open, F_OK) != 0) usleep(1000);
        return getpid();
      })"));
}

}  // namespace kernelcast::testing
