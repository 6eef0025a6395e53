#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "http/message.hpp"

// A request's query, read as YARN reads it: an empty parameter counts as missing.
namespace heddle::api::rest {

std::string query_text(const http::Request& request, std::string_view name);
int64_t query_number(const http::Request& request, std::string_view name, int64_t fallback,
                     int64_t least = 0);

using Words = std::set<std::string, std::less<>>;

// From each time that the parameter is given, split at commas, in lower case.
Words query_words(const http::Request& request, std::string_view name);
// The same, spelt as in `choices`. Refuses any other word.
Words query_choices(const http::Request& request, std::string_view name,
                    std::span<const std::string_view> choices);

}  // namespace heddle::api::rest
