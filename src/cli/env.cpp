#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <memory>

#include "cli/manager_client.hpp"
#include "cli/table.hpp"

namespace heddle::cli {
namespace {

int print_exports(const CommonOptions& options) {
  const std::filesystem::path folder = find_conf_dir(options);
  if (!is_directory(folder)) throw Refusal(fmt::format("{} is not a folder.", folder.native()));
  const std::string quoted = absl::StrReplaceAll(folder.native(), {{"'", R"('\'')"}});
  print(fmt::format("export HADOOP_CONF_DIR='{0}'\nexport YARN_CONF_DIR='{0}'\n", quoted));
  return 0;
}

}  // namespace

Command env_command() {
  const auto options = std::make_shared<CommonOptions>();
  return {.name = "env",
          .help = "Print the export lines that point Spark and Hadoop clients at the cluster",
          .examples = {"eval \"$(heddle env)\" && spark-submit --master yarn job.py"},
          .options = {options->conf_option()},
          .run = [options] { return print_exports(*options); }};
}

}  // namespace heddle::cli
