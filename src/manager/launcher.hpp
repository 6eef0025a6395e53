#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>

#include "api/backend.hpp"
#include "api/yarn/keys.hpp"
#include "rpc/client.hpp"

namespace heddle::manager {

// Starts masters and hosted tasks on their nodes. A node starts a container only once, so a call
// that got no answer is safely made again.
class Launcher {
 public:
  Launcher(api::Backend& backend, const api::yarn::Keys& keys) : backend_(backend), keys_(keys) {}

  // The launch must be durable already.
  void launch(ContainerId id) { send(id, backend_.loop().now()); }

 private:
  // A node's token names one attempt, so launches share a connection only within one.
  using Route = std::pair<AttemptId, const cluster::Node*>;
  struct Connection {
    std::optional<rpc::Client> client;
    size_t calls = 0;
  };

  void send(ContainerId id, Time first_try);
  void on_answer(ContainerId id, Time first_try, const rpc::Error* error, std::string_view reply);

  api::Backend& backend_;
  const api::yarn::Keys& keys_;
  absl::node_hash_map<Route, Connection> connections_;
  absl::node_hash_map<ContainerId, io::Timer> retries_;
};

}  // namespace heddle::manager
