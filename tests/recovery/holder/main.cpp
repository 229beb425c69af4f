// A client that holds a put and a large result, and has a chain of tasks wait at the gate that its
// one argument names. It succeeds if they then give the right result.
#include "harness/gate.hpp"

int main(int argc, char** argv) {
  using namespace kernelcast;
  using namespace kernelcast::testing;
  if (argc != 2) return 2;
  constexpr long large = 100'000;
  Client client;
  const auto put = client.put(ramp(0, large));
  const auto result = client.submit(define_next(client), put);
  const Step step = define_step(client);
  const auto last = client.submit(step, client.submit(step, result, argv[1]), argv[1]);
  return is_ramp(last.view(), 3, large) ? 0 : 1;
}
