#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace heddle::scheduler {

// A set of node indices: a bit for each node, and a bit for each 64 so that gaps are skipped.
class NodeSet {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  bool contains(uint32_t index) const {
    return index / 64 < words_.size() && (words_[index / 64] & bit(index)) != 0;
  }

  // Whether it was new.
  bool insert(uint32_t index) {
    if (contains(index)) return false;
    const uint32_t word = index / 64;
    if (word >= words_.size()) {
      words_.resize(word + 1);
      summary_.resize(word / 64 + 1);
    }
    words_[word] |= bit(index);
    summary_[word / 64] |= bit(word);
    ++size_;
    return true;
  }

  void erase(uint32_t index) {
    if (!contains(index)) return;
    const uint32_t word = index / 64;
    words_[word] &= ~bit(index);
    if (words_[word] == 0) summary_[word / 64] &= ~bit(word);
    --size_;
  }

  // The first member at or after `from`.
  std::optional<uint32_t> next(uint32_t from) const {
    uint32_t word = from / 64;
    if (word >= words_.size()) return std::nullopt;
    if (const uint64_t rest = words_[word] & bits_from(from)) {
      return word * 64 + std::countr_zero(rest);
    }
    ++word;
    for (uint32_t block = word / 64; block < summary_.size(); word = ++block * 64) {
      if (const uint64_t rest = summary_[block] & bits_from(word)) {
        word = block * 64 + std::countr_zero(rest);
        return word * 64 + std::countr_zero(words_[word]);
      }
    }
    return std::nullopt;
  }

  // The first member that satisfies `wanted`, starting at `from` and wrapping around.
  template <typename Predicate>
  std::optional<uint32_t> find(uint32_t from, Predicate wanted) const {
    for (auto index = next(from); index; index = next(*index + 1)) {
      if (wanted(*index)) return index;
    }
    for (auto index = next(0); index && *index < from; index = next(*index + 1)) {
      if (wanted(*index)) return index;
    }
    return std::nullopt;
  }

 private:
  static uint64_t bit(uint32_t index) { return uint64_t{1} << (index % 64); }
  static uint64_t bits_from(uint32_t index) { return ~uint64_t{0} << (index % 64); }

  std::vector<uint64_t> words_;
  std::vector<uint64_t> summary_;
  size_t size_ = 0;
};

}  // namespace heddle::scheduler
