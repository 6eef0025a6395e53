#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "config/findings.hpp"
#include "config/setting.hpp"

namespace heddle::config {

// The few settings of one queue, or of the scheduler, under their short keys. It remembers which
// were read, so that the others can be reported. A value that cannot be read becomes a fault.
class Scope {
 public:
  struct Item {
    std::string_view key;  // The end of the setting's name.
    const Setting* setting;
    bool used = false;
  };

  explicit Scope(Findings& findings) : findings_(&findings) {}

  // `setting` must outlive this. Of two with the same key, the first counts.
  void add(const Setting& setting, size_t prefix_length) {
    items_.push_back({std::string_view(setting.name).substr(prefix_length), &setting});
  }
  const std::vector<Item>& items() const { return items_; }
  Findings& findings() const { return *findings_; }

  const Setting* find_even_blank(std::string_view key) {
    for (Item& item : items_) {
      if (item.key != key) continue;
      item.used = true;
      return item.setting;
    }
    return nullptr;
  }

  const Setting* find(std::string_view key) {
    const Setting* setting = find_even_blank(key);
    return setting && !setting->blank() ? setting : nullptr;
  }

  template <typename Use>
  void read(std::string_view key, const Use& use) {
    if (const Setting* setting = find(key)) findings_->attempt([&] { use(*setting); });
  }

  // Calls use(NAME, setting) for each key of the form prefix + NAME + suffix.
  template <typename Use>
  void read_each(std::string_view prefix, std::string_view suffix, const Use& use) {
    for (Item& item : items_) {
      const size_t fixed = prefix.size() + suffix.size();
      if (item.key.size() <= fixed || !item.key.starts_with(prefix) ||
          !item.key.ends_with(suffix)) {
        continue;
      }
      item.used = true;
      if (item.setting->blank()) continue;
      const std::string name(item.key.substr(prefix.size(), item.key.size() - fixed));
      findings_->attempt([&] { use(name, *item.setting); });
    }
  }

  // These leave `target` alone if the key is unset.
  void read_flag(std::string_view key, bool& target);
  void read_number(std::string_view key, double& target);
  void read_int(std::string_view key, int32_t& target);
  void read_int(std::string_view key, int64_t& target);

  bool flag(std::string_view key, bool fallback = false) {
    read_flag(key, fallback);
    return fallback;
  }

 private:
  Findings* findings_;
  std::vector<Item> items_;
};

}  // namespace heddle::config
