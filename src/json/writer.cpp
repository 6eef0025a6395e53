#include "json/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace heddle::json {
namespace {

constexpr auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };

}  // namespace

Writer& Writer::literal(std::string_view text) {
  if (std::exchange(needs_comma_, true)) text_ += ',';
  text_ += text;
  return *this;
}

Writer& Writer::open(std::string_view brackets) {
  literal(brackets.substr(0, 1));
  closers_ += brackets[1];
  needs_comma_ = false;
  return *this;
}

Writer& Writer::end() {
  text_ += closers_.back();
  closers_.pop_back();
  needs_comma_ = true;
  return *this;
}

Writer& Writer::key(std::string_view name) {
  item(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

Writer& Writer::item(std::string_view text) {
  literal("\"");
  while (true) {
    const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
    text_.append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;

    const char* first = text.begin();
    const char32_t c = take_character(text);
    if (c == '"' || c == '\\' || c == '\n') {
      text_ += {'\\', c == '\n' ? 'n' : *first};
    } else if (is_control(c)) {
      text_ += fmt::format("\\u{:04x}", uint32_t{c});
    } else if (c == '?') {
      text_ += '?';
    } else {
      text_.append(first, text.begin());
    }
  }
  text_ += '"';
  return *this;
}

Writer& Writer::integer(int64_t number) {
  const fmt::format_int digits(number);
  return literal({digits.data(), digits.size()});
}

// Seven digits, as in Java's floats, and always a fraction, so that typed readers see one type.
Writer& Writer::item(double number) {
  if (!std::isfinite(number)) return item(nullptr);
  literal(fmt::format("{}", static_cast<float>(number)));
  if (text_.find_first_of(".e", text_.find_last_of(":,[") + 1) == std::string::npos) text_ += ".0";
  return *this;
}

std::string Writer::finish() {
  while (!closers_.empty()) end();
  return take();
}

}  // namespace heddle::json
