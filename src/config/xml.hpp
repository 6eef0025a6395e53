#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "config/setting.hpp"

namespace heddle::config {

// Namespaces are dropped from all names, as Hadoop drops them.
struct XmlEvents {
  std::function<void(std::string_view element, const Origin&)> open;
  std::function<void(std::string_view element, std::string_view name, std::string_view value)>
      attribute;
  // `text` is what stood since the last opening tag.
  std::function<void(std::string_view element, std::string_view text)> close;
};

// Streams a file, with XIncludes and external entities in place. It follows those only to local
// files, 16 deep and up to 256 MiB in all. Throws Refusal with the file and line.
void read_xml(const std::filesystem::path& file, const XmlEvents& events);

}  // namespace heddle::config
