#include "node/launch_script.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

namespace heddle::node {
namespace {

bool is_name_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// The names in $NAME, ${NAME...} and ${#NAME}.
std::vector<std::string_view> mentions(std::string_view value) {
  std::vector<std::string_view> names;
  for (size_t at = 0; (at = value.find_first_of("\\$", at)) != std::string_view::npos;) {
    if (value[at++] == '\\') {
      ++at;
      continue;
    }
    const std::string_view rest =
        value.substr(std::min(value.find_first_not_of("{#", at), value.size()));
    names.emplace_back(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
  }
  return names;
}

}  // namespace

bool is_shell_name(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, is_name_character);
}

std::string expand_placeholders(const std::string& text, const std::string& log_folder,
                                const std::string& add_opens) {
  return absl::StrReplaceAll(text, {{"<LOG_DIR>", log_folder},
                                    {"<CPS>", ":"},
                                    {"<ADD_OPENS>", add_opens},
                                    {"{{", "$"},
                                    {"}}", ""}});
}

std::string launch_script(const config::Environment& variables, std::string_view command) {
  std::string script = "#!/bin/bash\nset -o pipefail -e\nexport JVM_PID=\"$$\"\n";
  // Depth first, on a stack of its own, since a chain can be as long as the request.
  struct Step {
    config::Environment::const_iterator variable;
    bool mentions_done = false;
  };
  std::vector<Step> steps;
  std::set<std::string_view> seen;
  for (auto each = variables.end(); each != variables.begin();) steps.push_back({--each});
  while (!steps.empty()) {
    const auto [variable, mentions_done] = steps.back();
    steps.pop_back();
    if (mentions_done) {
      script += fmt::format("export {}=\"{}\"\n", variable->first, variable->second);
    } else if (seen.insert(variable->first).second) {
      steps.push_back({variable, true});
      for (const std::string_view name : mentions(variable->second)) {
        const auto mentioned = variables.find(std::string(name));
        if (mentioned != variables.end()) steps.push_back({mentioned});
      }
    }
  }
  return script + fmt::format("exec /bin/bash -c \"{}\"\n", command);
}

}  // namespace heddle::node
