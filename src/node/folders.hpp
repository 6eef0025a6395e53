#pragma once

#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "config/node_settings.hpp"
#include "node/files.hpp"

namespace heddle::node {

// Where a node keeps things. Below the local and log folders the layout is YARN's, on which
// applications rely. Of several local folders, the first holds the cache and the working folders.
class Folders {
 public:
  explicit Folders(const config::NodeSettings& settings);

  const std::vector<fs::path>& local() const { return local_; }
  fs::path public_cache() const { return local_.front() / "filecache"; }
  fs::path user_cache(std::string_view user) const { return of_user(user).front() / "filecache"; }
  // The public one, and every user's that exists.
  std::vector<fs::path> find_caches() const;

  // One in each local folder.
  std::vector<fs::path> of_user(std::string_view user) const;
  std::vector<fs::path> of_app(std::string_view user, AppId app) const;
  fs::path work(std::string_view user, ContainerId id) const;

  const fs::path& logs() const { return logs_; }
  fs::path logs(AppId app) const { return logs_ / to_string(app); }
  fs::path logs(ContainerId id) const { return logs(id.attempt.app) / to_string(id); }

  // What the node shares with a container's supervisor.
  const fs::path& control() const { return control_; }
  fs::path control(ContainerId id) const { return control_ / to_string(id); }

 private:
  std::vector<fs::path> local_;
  fs::path logs_;
  fs::path control_;
};

}  // namespace heddle::node
