#include "api/download.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/refusal.hpp"

namespace heddle::api {
namespace {

bool is_archive(const std::string& name) {
  const auto ends = [&](const char* suffix) { return name.ends_with(suffix); };
  if (std::ranges::any_of(std::array{".zip", ".tar", ".tgz", ".tar.gz"}, ends)) return true;
  if (std::ranges::none_of(std::array{".gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz"}, ends))
    return false;
  throw Refusal(Refusal::Kind::unsupported,
                absl::StrCat("Heddle cannot extract ", name,
                             ", only zip, tar and gzipped tar files. Set extract to false."));
}

wire::URL read_url(const std::string& text) {
  wire::URL url;
  const size_t colon = text.starts_with('/') ? std::string::npos : text.find(':');
  url.set_scheme(colon == std::string::npos ? "file"
                                            : absl::AsciiStrToLower(text.substr(0, colon)));
  std::string rest = text.substr(colon + 1);
  if (rest.starts_with("//")) {
    const size_t path = std::min(rest.find('/', 2), rest.size());
    url.set_host(rest.substr(2, path - 2));
    rest.erase(0, path);
  }
  url.set_file(rest);
  return url;
}

}  // namespace

std::string file_name_of(const std::string& uri) {
  const wire::URL url = read_url(uri);
  const std::string path =
      url.file().substr(0, url.scheme() == "file" ? std::string::npos : url.file().find('?'));
  return path.substr(path.rfind('/') + 1);
}

void add_download(const Download& download, const std::string& copy,
                  wire::ContainerLaunchContext& launch) {
  const std::string name = file_name_of(download.uri);
  if (name.empty() && download.name.empty())
    throw Refusal(absl::StrCat("The URI ", download.uri, " does not name a file."));
  const bool unpack = download.unpack && is_archive(name);
  wire::StringLocalResourceMap& entry = *launch.add_localresources();
  // A key that ends in "*" links each of the archive's files into the working folder.
  entry.set_key(unpack                  ? absl::StrCat(launch.localresources_size(), "/*")
                : download.name.empty() ? name
                                        : download.name);
  wire::LocalResource& resource = *entry.mutable_value();
  *resource.mutable_resource() = read_url(download.uri);
  resource.set_type(unpack ? wire::ARCHIVE : wire::FILE);
  resource.set_visibility(download.cached ? wire::PRIVATE : wire::APPLICATION);
  resource.set_heddle_version(download.cached ? "cached" : copy);
}

}  // namespace heddle::api
