#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// " Did you mean X?" for the candidate that `word` most likely misspells, or "" if none is close.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace heddle
