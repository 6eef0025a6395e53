#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "config/configuration.hpp"

namespace heddle::cli {

// --conf, --data and -D. A command lists the options that it takes.
class CommonOptions {
 public:
  Option conf_option();
  Option data_option();
  Option define_option();

  // --conf, else HADOOP_CONF_DIR, else YARN_CONF_DIR, else empty.
  std::filesystem::path conf_dir() const;
  // --data, else default_data_dir(role). Absolute.
  std::filesystem::path data_dir(std::string_view role) const;
  // The files of conf_dir(), with -D on top.
  config::Configuration load() const;
  const std::vector<std::string>& defines() const { return defines_; }

 private:
  std::filesystem::path conf_;
  std::filesystem::path data_;
  std::vector<std::string> defines_;
};

// heddle/ROLE under XDG_STATE_HOME or ~/.local/state, for "up", "manager" or "node".
std::filesystem::path default_data_dir(std::string_view role);

}  // namespace heddle::cli
