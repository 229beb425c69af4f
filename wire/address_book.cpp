#include "wire/address_book.hpp"

#include <mutex>
#include <thread>
#include <utility>

#include "support/failure.hpp"
#include "support/log.hpp"
#include "wire/address.hpp"

namespace kernelcast::wire {
namespace {

std::vector<std::string> numeric_forms(const std::vector<std::string>& addresses) {
  std::vector<std::string> urls;
  for (const auto& address : addresses) {
    if (address.starts_with("ipc://")) {
      urls.push_back(address);
      continue;
    }
    try {
      for (const auto& numeric : resolve(TcpAddress::parse(address))) urls.push_back(numeric.url());
    } catch (const Error& error) {
      log::debug("{}", error.what());
    }
  }
  return urls;
}

}  // namespace

struct AddressBook::Shared {
  void read_again() {
    try {
      ClusterFile latest = read_cluster_file(file);
      if (latest.scheduler_public_key == named.scheduler_public_key) {
        named.addresses = std::move(latest.addresses);
      }
    } catch (const Error& error) {
      log::debug("{}", error.what());
    }
    auto urls = numeric_forms(named.addresses);
    const std::scoped_lock lock(mutex);
    if (!urls.empty()) numeric.addresses = std::move(urls);
    reading = false;
  }

  // These two are for the thread that is `reading`.
  std::filesystem::path file;
  ClusterFile named;

  std::mutex mutex;
  ClusterFile numeric;
  bool reading = false;
};

AddressBook::AddressBook(const ClusterFile& cluster, std::filesystem::path file)
    : shared_(std::make_shared<Shared>()) {
  shared_->file = std::move(file);
  shared_->named = shared_->numeric = cluster;
  shared_->numeric.addresses = numeric_forms(cluster.addresses);
}

void AddressBook::refresh() {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->reading) return;
  std::thread([shared = shared_] { shared->read_again(); }).detach();
  shared_->reading = true;
}

ClusterFile AddressBook::current() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->numeric;
}

}  // namespace kernelcast::wire
