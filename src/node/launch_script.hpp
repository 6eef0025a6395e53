#pragma once

#include <string>
#include <string_view>

#include "config/node_settings.hpp"

namespace heddle::node {

bool is_shell_name(std::string_view name);

// Replaces {{NAME}}, <CPS>, <LOG_DIR> and <ADD_OPENS> in a command or a variable's value.
std::string expand_placeholders(const std::string& text, const std::string& log_folder,
                                const std::string& add_opens);

// The script that exports `variables`, each after those that it mentions, and runs `command`. As in
// YARN, bash interprets the values once and the command twice, and applications quote for that.
std::string launch_script(const config::Environment& variables, std::string_view command);

}  // namespace heddle::node
