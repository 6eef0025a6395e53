#pragma once

#include <string>
#include <string_view>

#include "http/message.hpp"

namespace heddle::http {

// Escapes what a URL cannot hold but people and browsers write all the same, such as "|" or a
// space.
std::string tidy_url(std::string_view text);

// Fills in the request's path and query from its target. Refuses one that is not a path.
void read_target(Request& request);

// Whether the request's path fits a route's pattern. If so, its parameters are filled in.
bool match_route(std::string_view pattern, Request& request);

}  // namespace heddle::http
