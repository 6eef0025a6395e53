#include "node/folders.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace heddle::node {
namespace {

// A user's name becomes part of paths, of comma-separated lists of them, and of shell commands.
std::string folder_name(std::string_view user) {
  std::string name;
  for (const unsigned char c : user) {
    const bool plain =
        absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '@' || (c == '.' && !name.empty());
    name += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return name.empty() ? "%" : name;
}

}  // namespace

Folders::Folders(const config::NodeSettings& settings)
    : local_(settings.local_dirs), logs_(settings.log_dir) {
  const fs::path data = fs::absolute(settings.data_dir).lexically_normal();
  if (local_.empty()) local_ = {data / "local"};
  if (logs_.empty()) logs_ = data / "logs";
  control_ = data / "containers";
}

std::vector<fs::path> Folders::find_caches() const {
  std::vector<fs::path> caches = list_folder(local_.front() / "usercache");
  for (fs::path& cache : caches) cache /= "filecache";
  caches.push_back(public_cache());
  return caches;
}

std::vector<fs::path> Folders::of_user(std::string_view user) const {
  std::vector<fs::path> folders = local_;
  for (fs::path& folder : folders) folder /= fs::path("usercache") / folder_name(user);
  return folders;
}

std::vector<fs::path> Folders::of_app(std::string_view user, AppId app) const {
  std::vector<fs::path> folders = of_user(user);
  for (fs::path& folder : folders) folder /= fs::path("appcache") / to_string(app);
  return folders;
}

fs::path Folders::work(std::string_view user, ContainerId id) const {
  return of_app(user, id.attempt.app).front() / to_string(id);
}

}  // namespace heddle::node
