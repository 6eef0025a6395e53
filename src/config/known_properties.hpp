#pragma once

#include <span>
#include <string_view>

namespace heddle::config {

enum class Treatment {
  honoured,
  harmless,  // For clients or other daemons, or it tunes something that Heddle does not have.
  ignored,   // It changes what YARN does, and not what Heddle does.
  refused,   // Ignoring it would be unsafe, or could not work.
};

struct PropertyGroup {
  Treatment treatment;
  std::string_view why;
  // Separated by spaces. A * stands for any text. "name=a|b" lists values that need no remark, in
  // lower case and with classes by their short names.
  std::string_view patterns;
};

// The first pattern that matches decides.
std::span<const PropertyGroup> known_properties();

}  // namespace heddle::config
