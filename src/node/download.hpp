#pragma once

#include <stop_token>
#include <string>

#include "node/files.hpp"

namespace heddle::node {

bool can_download(const std::string& scheme);
// Blocks, and follows redirects.
void download(const std::string& url, const fs::path& target, const std::stop_token& cancelled);

}  // namespace heddle::node
