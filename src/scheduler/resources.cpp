#include "scheduler/resources.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/refusal.hpp"

namespace heddle {

void ResourceTypes::add(Type type) {
  if (find(type.name)) throw Refusal(absl::StrCat("Resource ", type.name, " is declared twice."));
  if (size() == kMaxResources) {
    throw Refusal(absl::StrCat("Resource ", type.name, " is one too many: Heddle counts at most ",
                               kMaxResources, " resources, memory and vcores included."));
  }
  types_.push_back(std::move(type));
}

std::optional<size_t> ResourceTypes::find(std::string_view name) const {
  if (name == "memory") return kMemory;
  const auto found = std::ranges::find(types_, name, &Type::name);
  if (found == types_.end()) return std::nullopt;
  return found - types_.begin();
}

std::string ResourceTypes::describe(size_t index, int64_t amount) const {
  if (index == kMemory) return absl::StrCat(amount, " MB");
  if (index == kCpu) {
    return absl::StrFormat("%.12g %s", static_cast<double>(amount) / kMilli,
                           amount == kMilli ? "vcore" : "vcores");
  }
  return absl::StrCat(amount, types_[index].unit, " ", types_[index].name);
}

std::string ResourceTypes::describe(const Resources& resources) const {
  std::string text = describe(kMemory, resources[kMemory]);
  for (size_t i = kCpu; i < size(); ++i) {
    if (i == kCpu || resources[i] != 0) absl::StrAppend(&text, ", ", describe(i, resources[i]));
  }
  return text;
}

}  // namespace heddle
