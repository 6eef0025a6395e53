#include "node/source.hpp"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <array>

#include "base/refusal.hpp"
#include "node/download.hpp"
#include "node/unpack.hpp"

namespace heddle::node {
namespace {

constexpr size_t kKeyBytes = 16;

std::string key_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), kKeyBytes});
}

bool is_public(const wire::LocalResource& resource) {
  return resource.has_visibility() && resource.visibility() == wire::PUBLIC;
}

void check_world_readable(const fs::path& source) {
  const auto check = [](const fs::path& path, fs::perms needed) {
    if ((fs::status(path).permissions() & needed) == needed) return;
    throw Refusal(fmt::format("It is PUBLIC, but {} is not open to everyone.", path.native()));
  };
  check(source, fs::perms::others_read);
  for (fs::path above = source; above.has_relative_path();) {
    check(above = above.parent_path(), fs::perms::others_exec);
  }
}

// The source's path, if it is still what the submitter saw.
fs::path checked_source(const wire::LocalResource& resource) {
  const wire::URL& url = resource.resource();
  if (!url.scheme().empty() && url.scheme() != "file") {
    throw Refusal(
        fmt::format("The scheme \"{}\" is not supported; only file: is, and http, https and ftp "
                    "for Mesos tasks.",
                    url.scheme()));
  }
  fs::path source = url.file();
  if (!source.is_absolute() || url.file().find('\0') != std::string::npos ||
      (!url.host().empty() && url.host() != "localhost")) {
    throw Refusal("It is not an absolute path on this machine.");
  }
  struct stat status{};
  if (stat(source.c_str(), &status) != 0) {
    if (errno == ENOENT) throw Refusal("The file does not exist on this node.");
    throw_errno("read", source);
  }
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
    throw Refusal("It is not a file or a folder.");
  // Older JVMs know only whole seconds.
  const int64_t seconds = status.st_mtim.tv_sec * 1000;
  const int64_t modified = seconds + status.st_mtim.tv_nsec / 1'000'000;
  if (!resource.has_heddle_version() && resource.timestamp() != modified &&
      resource.timestamp() != seconds) {
    throw Refusal(fmt::format(
        "The file changed after it was submitted: its time stamp is {}, and {} was expected.",
        modified, resource.timestamp()));
  }
  if (is_public(resource)) check_world_readable(source);
  return source;
}

// Follows links, as Hadoop does.
int64_t copy_tree(const fs::path& source, const fs::path& target, mode_t mode,
                  const std::stop_token& cancelled) {
  if (cancelled.stop_requested()) throw Refusal("The node is stopping.");
  const fs::file_status status = fs::status(source);
  if (fs::is_regular_file(status)) {
    fs::copy_file(source, target, fs::copy_options::overwrite_existing);
    fs::permissions(target, static_cast<fs::perms>(mode));
    return static_cast<int64_t>(fs::file_size(target));
  }
  if (!fs::is_directory(status)) return 0;
  fs::create_directory(target);
  int64_t bytes = 0;
  for (const fs::directory_entry& child : fs::directory_iterator(source)) {
    // The cache may lie inside the folder that is being copied into it.
    if (target.native().starts_with(child.path().native() + "/")) continue;
    bytes += copy_tree(child, target / child.path().filename(), mode, cancelled);
  }
  return bytes;
}

int64_t fetch_remote(const wire::LocalResource& resource, const fs::path& target, mode_t mode,
                     const std::stop_token& cancelled) {
  const std::string& path = resource.resource().file();
  const std::optional<ArchiveFormat> format = archive_format(path.substr(0, path.find('?')));
  if (resource.type() == wire::FILE || !format) {
    download(url_of(resource), target, cancelled);
    fs::permissions(target, static_cast<fs::perms>(mode));
    return static_cast<int64_t>(fs::file_size(target));
  }
  const fs::path archive = target.native() + ".download";
  download(url_of(resource), archive, cancelled);
  const int64_t bytes = unpack({archive, *format, target, "", mode, cancelled});
  fs::remove(archive);
  return bytes;
}

}  // namespace

std::string url_of(const wire::LocalResource& resource) {
  const wire::URL& url = resource.resource();
  std::string text = (url.scheme().empty() ? "file" : url.scheme()) + ":";
  if (!url.host().empty()) text += "//" + url.host();
  if (url.port() > 0) text += fmt::format(":{}", url.port());
  return text + url.file();
}

std::string request_key(const wire::LocalResource& resource) {
  return key_of(fmt::format("request {}:{} {} {} {} {}:{} {}", resource.heddle_version().size(),
                            resource.heddle_version(), resource.timestamp(), resource.size(),
                            static_cast<int>(resource.type()), resource.pattern().size(),
                            resource.pattern(), url_of(resource)));
}

bool may_have_content_key(const wire::LocalResource& resource) {
  return resource.type() == wire::ARCHIVE && !is_public(resource) &&
         !resource.has_heddle_version() &&
         archive_format(resource.resource().file()) == ArchiveFormat::zip;
}

std::optional<std::string> content_key(const wire::LocalResource& resource) {
  const fs::path source = checked_source(resource);
  const auto contents = fs::is_regular_file(source) ? list_jar_bundle(source) : std::nullopt;
  return contents ? std::optional(key_of("content " + *contents)) : std::nullopt;
}

int64_t fetch(const wire::LocalResource& resource, const fs::path& target,
              const std::stop_token& cancelled) {
  // As in YARN, every file can be run and none can be changed.
  const mode_t mode = is_public(resource) ? 0555 : 0500;
  if (resource.has_heddle_version() && can_download(resource.resource().scheme()))
    return fetch_remote(resource, target, mode, cancelled);
  const fs::path source = checked_source(resource);
  const std::optional<ArchiveFormat> format = archive_format(source);
  int64_t bytes = 0;
  if (resource.type() == wire::FILE || !format || fs::is_directory(source)) {
    bytes = copy_tree(source, target, mode, cancelled);
  } else if (resource.type() == wire::PATTERN && source.extension() == ".jar") {
    bytes = unpack({source, *format, target, resource.pattern(), mode, cancelled});
    fs::remove(target / source.filename());  // It could be a link that the jar made.
    bytes += copy_tree(source, target / source.filename(), mode, cancelled);
  } else {
    bytes = unpack({source, *format, target, "", mode, cancelled});
  }
  // A file that was rewritten meanwhile must not be cached under the old one's key.
  if (fs::exists(source)) checked_source(resource);
  return bytes;
}

}  // namespace heddle::node
