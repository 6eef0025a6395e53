#pragma once

#include "cli/common_options.hpp"

namespace heddle::cli {

// What every daemon does first: loads and reviews its configuration, and readies the process.
config::Configuration prepare_daemon(const CommonOptions& options);

}  // namespace heddle::cli
