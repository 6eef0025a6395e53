#pragma once

#include <string>
#include <string_view>

// Users' text can hold any bytes.
namespace heddle {

// With "?" for each byte that is not part of a UTF-8 character.
std::string valid_utf8(std::string text);

// Removes the first character from `text`. A byte that begins none comes out as '?'.
char32_t take_character(std::string_view& text);

// Whether a terminal would obey the character instead of showing it.
constexpr bool is_control(char32_t c) {
  const bool turns_text = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return c < ' ' || (c >= 0x7F && c <= 0x9F) || turns_text;
}

// Valid UTF-8, with each control character that is not in `kept` spelt out, as "\x1b".
std::string printable(std::string_view text, std::string_view kept = "");

}  // namespace heddle
