#include "base/text.hpp"

#include <absl/strings/str_format.h>

#include <boost/nowide/utf/utf.hpp>

namespace heddle {
namespace {

void append_character(std::string& text, char32_t character) {
  boost::nowide::utf::utf_traits<char>::encode(character, std::back_inserter(text));
}

}  // namespace

char32_t take_character(std::string_view& text) {
  const char* next = text.begin();
  const char32_t character = boost::nowide::utf::utf_traits<char>::decode(next, text.end());
  const bool valid = boost::nowide::utf::is_valid_codepoint(character);
  text.remove_prefix(valid ? next - text.begin() : 1);
  return valid ? character : '?';
}

std::string valid_utf8(std::string text) {
  for (std::string_view rest = text; !rest.empty();) {
    const size_t position = text.size() - rest.size();
    if (take_character(rest) == '?') text[position] = '?';
  }
  return text;
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  while (!text.empty()) {
    const char32_t c = take_character(text);
    if (!is_control(c) || (c < ' ' && kept.find(static_cast<char>(c)) != std::string_view::npos)) {
      append_character(shown, c);
    } else if (c == '\n' || c == '\t') {
      shown += c == '\n' ? "\\n" : "\\t";
    } else if (c < 0x80) {
      absl::StrAppendFormat(&shown, "\\x%02x", uint32_t{c});
    } else {
      absl::StrAppendFormat(&shown, "\\u%04x", uint32_t{c});
    }
  }
  return shown;
}

}  // namespace heddle
