#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace heddle::json {

// Writes JSON straight into a string. Whatever bytes it is given, the result is valid UTF-8 with no
// control characters.
class Writer {
 public:
  // Without a name, these begin the document or an item of a list.
  Writer& object() { return open("{}"); }
  Writer& list() { return open("[]"); }
  Writer& object(std::string_view name) { return key(name).object(); }
  Writer& list(std::string_view name) { return key(name).list(); }
  // Of the innermost object or list.
  Writer& end();

  template <typename T>
  Writer& field(std::string_view name, const T& content) {
    return key(name).item(content);
  }

  Writer& item(std::string_view text);
  Writer& item(double number);
  Writer& item(std::nullptr_t) { return literal("null"); }
  template <std::integral T>
  Writer& item(T number) {
    if constexpr (std::same_as<T, bool>) return literal(number ? "true" : "false");
    return integer(static_cast<int64_t>(number));
  }

  size_t size() const { return text_.size(); }
  // What has been written since the last time.
  std::string take() { return std::exchange(text_, {}); }
  // The same, once all that is open has been ended.
  std::string finish();

 private:
  Writer& open(std::string_view brackets);
  Writer& key(std::string_view name);
  Writer& integer(int64_t number);
  Writer& literal(std::string_view text);

  std::string text_;
  std::string closers_;
  bool needs_comma_ = false;
};

}  // namespace heddle::json
