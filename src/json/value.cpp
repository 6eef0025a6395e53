#include "json/value.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/nearest.hpp"

namespace heddle::json {
namespace {

// XML's empty element may stand for an object too.
const std::vector<Value>& members_of(const Value& value) {
  if (value.kind == Value::Kind::list || !absl::StripAsciiWhitespace(value.content).empty())
    throw value.refusal("must be an object.");
  return value.children;
}

template <typename T>
T read_scalar(const Value& value, T fallback, bool (*read)(absl::string_view, T*),
              std::string_view what) {
  if (!value || read(value.text(), &fallback)) return fallback;
  throw value.refusal(fmt::format("is \"{:.100}\", which is not {}.", value.content, what));
}

}  // namespace

const Value& Value::operator[](std::string_view member) const {
  static const Value absent;
  const Value* found = &absent;
  for (const Value& each : members_of(*this)) {
    if (each.name != member) continue;
    if (found != &absent) throw each.refusal("is given twice.");
    found = &each;
  }
  return *found;
}

std::vector<const Value*> Value::all(std::string_view member) const {
  std::vector<const Value*> found;
  for (const Value& each : members_of(*this)) {
    if (each.name != member || !each) continue;
    if (each.kind != Kind::list) {
      found.push_back(&each);
    } else {
      for (const Value& item : each.children) found.push_back(&item);
    }
  }
  return found;
}

void Value::allow_only(const std::vector<std::string>& members) const {
  for (const Value& each : members_of(*this)) {
    if (std::ranges::count(members, each.name) == 0)
      throw each.refusal("is not known here." + suggestion(each.name, members));
  }
}

std::string Value::text(std::string_view fallback) const {
  if (kind == Kind::object || kind == Kind::list) throw refusal("must be a single value.");
  return std::string(*this ? content : fallback);
}

bool Value::boolean(bool fallback) const {
  return read_scalar(*this, fallback, absl::SimpleAtob, "true or false");
}

int64_t Value::integer(int64_t fallback) const {
  return read_scalar(*this, fallback, absl::SimpleAtoi<int64_t>, "a whole number");
}

int32_t Value::integer32(int32_t fallback) const {
  return read_scalar(*this, fallback, absl::SimpleAtoi<int32_t>, "a whole number of 32 bits");
}

Refusal Value::refusal(std::string_view complaint) const {
  if (name.empty()) return Refusal(fmt::format("The document, or an item in it, {}", complaint));
  return Refusal(fmt::format("\"{:.100}\" {}", name, complaint));
}

}  // namespace heddle::json
