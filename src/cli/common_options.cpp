#include "cli/common_options.hpp"

#include <cstdlib>

namespace heddle::cli {
namespace {

std::filesystem::path path_from(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? value : "";
}

}  // namespace

Option CommonOptions::conf_option() {
  return option("--conf", "DIR", conf_,
                "Hadoop's configuration folder (default: HADOOP_CONF_DIR, then YARN_CONF_DIR)");
}

Option CommonOptions::data_option() {
  return option("--data", "DIR", data_,
                "The folder for all state (default: under ~/.local/state/heddle)");
}

Option CommonOptions::define_option() {
  return option("-D", "NAME=VALUE", defines_, "Set a property, whatever the files say");
}

std::filesystem::path CommonOptions::conf_dir() const {
  for (const auto& folder : {conf_, path_from("HADOOP_CONF_DIR"), path_from("YARN_CONF_DIR")}) {
    if (!folder.empty()) return folder;
  }
  return {};
}

std::filesystem::path CommonOptions::data_dir(std::string_view role) const {
  return std::filesystem::absolute(data_.empty() ? default_data_dir(role) : data_)
      .lexically_normal();
}

config::Configuration CommonOptions::load() const {
  return config::Configuration::load(conf_dir(), defines_);
}

std::filesystem::path default_data_dir(std::string_view role) {
  std::filesystem::path state = path_from("XDG_STATE_HOME");
  if (!state.is_absolute()) {
    const std::filesystem::path home = path_from("HOME");
    if (home.empty()) throw Refusal("HOME is not set, so there is no default data folder.");
    state = home / ".local/state";
  }
  return state / "heddle" / role;
}

}  // namespace heddle::cli
