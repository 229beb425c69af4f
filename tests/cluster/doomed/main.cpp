// Keeps every slot busy for ever, on the cluster that KERNELCAST_CLUSTER names or an embedded one.
// Each task first creates the file that the one argument names.
#include <kernelcast/kernelcast.hpp>

namespace kc = kernelcast;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  kc::Client client;
  const auto spin = client.define<void(std::string_view)>(kc::Source::text(R"(
      #include <stdio.h>
      void spin(const char* path) { fclose(fopen(path, "w")); for (volatile int i = 0;; i = 1) {} })",
                                                                           kc::Language::c));
  client.map(spin, std::vector<std::string>(100, argv[1])).get();
}
