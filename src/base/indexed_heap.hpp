#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <limits>
#include <vector>

namespace heddle {

// An item's position in the one IndexedHeap that holds it.
struct HeapSlot {
  static constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();
  uint32_t position = kAbsent;

  bool in_heap() const { return position != kAbsent; }
};

// A min-heap whose items, derived from HeapSlot, can change their key or leave in O(log n).
template <typename Key, typename Item>
class IndexedHeap {
 public:
  bool empty() const { return entries_.empty(); }
  Item& top() const { return static_cast<Item&>(*entries_.front().slot); }
  const Key& top_key() const { return entries_.front().key; }

  // In no useful order, but the same one after the same calls.
  std::vector<Item*> items() const {
    std::vector<Item*> all;
    all.reserve(entries_.size());
    for (const Entry& entry : entries_) all.push_back(static_cast<Item*>(entry.slot));
    return all;
  }

  // Inserts the item, or changes its key.
  void set(HeapSlot& slot, const Key& key) {
    if (!slot.in_heap()) {
      slot.position = entries_.size();
      entries_.emplace_back();
    }
    settle(slot.position, {key, &slot});
  }

  void erase(HeapSlot& slot) {
    if (!slot.in_heap()) return;
    const Entry last = entries_.back();
    entries_.pop_back();
    if (last.slot != &slot) settle(slot.position, last);
    slot.position = HeapSlot::kAbsent;
  }

 private:
  struct Entry {
    Key key;
    HeapSlot* slot;
  };

  // Moves the hole to where `entry` belongs and fills it.
  void settle(size_t hole, const Entry& entry) {
    Entry* const entries = entries_.data();
    const size_t size = entries_.size();
    const auto fill = [&](const Entry& with) {
      entries[hole] = with;
      with.slot->position = hole;
    };
    while (hole > 0 && entry.key < entries[(hole - 1) / 2].key) {
      fill(entries[(hole - 1) / 2]);
      hole = (hole - 1) / 2;
    }
    for (size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size && entries[child + 1].key < entries[child].key) ++child;
      if (!(entries[child].key < entry.key)) break;
      fill(entries[child]);
      hole = child;
    }
    fill(entry);
  }

  absl::InlinedVector<Entry, 1> entries_;
};

}  // namespace heddle
