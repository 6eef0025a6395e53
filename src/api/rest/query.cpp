#include "api/rest/query.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/refusal.hpp"
#include "config/text.hpp"

namespace heddle::api::rest {

std::string query_text(const http::Request& request, std::string_view name) {
  return std::string(request.query_value(name).value_or(""));
}

int64_t query_number(const http::Request& request, std::string_view name, int64_t fallback,
                     int64_t least) {
  const std::string text = query_text(request, name);
  int64_t number = fallback;
  if (text.empty() || (absl::SimpleAtoi(text, &number) && number >= least)) return number;
  throw Refusal(fmt::format("{}={} is not a whole number, {} or more.", name, text, least));
}

Words query_words(const http::Request& request, std::string_view name) {
  Words words;
  for (const auto& [key, value] : request.query) {
    if (key != name) continue;
    for (const std::string& word : config::split(value, ",")) words.insert(config::lower(word));
  }
  return words;
}

Words query_choices(const http::Request& request, std::string_view name,
                    std::span<const std::string_view> choices) {
  Words chosen;
  for (const std::string& word : query_words(request, name)) {
    const auto choice = std::ranges::find(choices, word, config::lower);
    if (choice == choices.end())
      throw Refusal(fmt::format("{}={} is not one of {}.", name, word, fmt::join(choices, ", ")));
    chosen.emplace(*choice);
  }
  return chosen;
}

}  // namespace heddle::api::rest
