#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "config/configuration.hpp"

namespace heddle::config {
namespace {

std::string escape(const std::string& text, const std::string& property) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>' || c == '\r') {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') {
      throw Refusal(fmt::format("{} holds a control character, which XML cannot carry.", property));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

std::string to_xml(const Properties& properties) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n";
  for (const auto& [name, value] : properties) {
    xml += fmt::format("  <property>\n    <name>{}</name>\n    <value>{}</value>\n  </property>\n",
                       escape(name, name), escape(value, name));
  }
  return xml + "</configuration>\n";
}

void write_file(const std::filesystem::path& file, const Properties& properties) {
  const std::string xml = to_xml(properties);
  const std::string draft = fmt::format("{}.{}.tmp", file.string(), gettid());
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(draft.c_str(), "we"), std::fclose);
  if (!stream || std::fwrite(xml.data(), 1, xml.size(), stream.get()) != xml.size() ||
      std::fflush(stream.get()) != 0 || std::rename(draft.c_str(), file.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    throw std::system_error(error, std::generic_category(), "Cannot write " + file.string());
  }
}

}  // namespace heddle::config
