#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "api/mesos/calls.hpp"
#include "base/refusal.hpp"
#include "proto/records.pb.h"

namespace heddle::api::mesos {
namespace {

// Only the node knows the folder, and a command may have an argv[0] that is not its program. The
// user's words are this script's arguments, never its text.
constexpr const char* kStarter = R"(export MESOS_SANDBOX="$PWD"; exec -a "$1" -- "$0" "${@:2}")";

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

void add_resource(const v1::Uri& uri, const std::string& copy,
                  wire::ContainerLaunchContext& launch) {
  wire::StringLocalResourceMap& entry = *launch.add_localresources();
  wire::LocalResource& resource = *entry.mutable_value();
  const wire::URL& url = *resource.mutable_resource() = read_url(uri.value());
  const std::string path =
      url.file().substr(0, url.scheme() == "file" ? std::string::npos : url.file().find('?'));
  const std::string name = path.substr(path.rfind('/') + 1);
  if (name.empty() && uri.output_file().empty())
    throw Refusal(absl::StrCat("The URI ", uri.value(), " does not name a file."));
  const bool unpack = uri.extract() && !uri.executable() && is_archive(name);
  // A key that ends in "*" links each of the archive's files into the working folder.
  entry.set_key(unpack                      ? absl::StrCat(launch.localresources_size(), "/*")
                : uri.output_file().empty() ? name
                                            : uri.output_file());
  resource.set_type(unpack ? wire::ARCHIVE : wire::FILE);
  resource.set_visibility(uri.cache() ? wire::PRIVATE : wire::APPLICATION);
  resource.set_heddle_version(uri.cache() ? "cached" : copy);
}

}  // namespace

std::string write_launch(const v1::CommandInfo& command, const std::string& copy) {
  if (command.value().empty()) throw Refusal("The task has no command.");
  std::vector<std::string> words{command.value()};
  if (command.shell()) {
    words = {"/bin/sh", "sh", "-c", command.value()};
  } else if (command.arguments().empty()) {
    words.push_back(command.value());
  } else {
    words.insert(words.end(), command.arguments().begin(), command.arguments().end());
  }
  wire::ContainerLaunchContext launch;
  for (const char* word : {"/bin/bash", "--norc", "-c", kStarter}) launch.add_argv(word);
  for (std::string& word : words) launch.add_argv(std::move(word));
  for (const v1::Variable& variable : command.environment().variables()) {
    wire::StringStringMap& entry = *launch.add_environment();
    entry.set_key(variable.name());
    entry.set_value(variable.value());
  }
  for (const v1::Uri& uri : command.uris()) add_resource(uri, copy, launch);
  return launch.SerializeAsString();
}

}  // namespace heddle::api::mesos
