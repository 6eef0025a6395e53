#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

inline constexpr size_t kMaxResources = 8;
inline constexpr size_t kMemory = 0;  // In MiB.
inline constexpr size_t kCpu = 1;     // In thousandths of a vcore.
inline constexpr int64_t kMilli = 1000;

// An amount of each resource. ResourceTypes names the positions.
struct Resources {
  std::array<int64_t, kMaxResources> amounts{};

  static constexpr Resources of(int64_t memory_mb, int64_t vcores) {
    return {{memory_mb, vcores * kMilli}};
  }

  int64_t& operator[](size_t index) { return amounts[index]; }
  int64_t operator[](size_t index) const { return amounts[index]; }
  int64_t memory_mb() const { return amounts[kMemory]; }
  // Rounded up, for protocols that know only whole vcores.
  int64_t vcores() const { return (amounts[kCpu] + kMilli - 1) / kMilli; }

  bool is_zero() const { return *this == Resources{}; }
  bool fits_in(const Resources& room) const {
    // One branch for the whole vector: any shortfall sets the sign bit.
    int64_t signs = 0;
    for (size_t i = 0; i < kMaxResources; ++i) signs |= room[i] - amounts[i];
    return signs >= 0;
  }

  Resources& operator+=(const Resources& other) {
    for (size_t i = 0; i < kMaxResources; ++i) amounts[i] += other[i];
    return *this;
  }
  Resources& operator-=(const Resources& other) {
    for (size_t i = 0; i < kMaxResources; ++i) amounts[i] -= other[i];
    return *this;
  }
  friend Resources operator+(Resources a, const Resources& b) { return a += b; }
  friend Resources operator-(Resources a, const Resources& b) { return a -= b; }
  friend Resources operator*(Resources a, int64_t factor) {
    for (int64_t& amount : a.amounts) amount *= factor;
    return a;
  }
  bool operator==(const Resources&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Resources& resources) {
    return H::combine_contiguous(std::move(state), resources.amounts.data(), kMaxResources);
  }
};

inline Resources min_each(Resources a, const Resources& b) {
  for (size_t i = 0; i < kMaxResources; ++i) a[i] = std::min(a[i], b[i]);
  return a;
}

inline Resources max_each(Resources a, const Resources& b) {
  for (size_t i = 0; i < kMaxResources; ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

// The cluster's resources: memory-mb, vcores, then those of resource-types.xml.
class ResourceTypes {
 public:
  struct Type {
    std::string name;
    std::string unit;  // YARN's, such as "Mi"; empty for a plain count.
    bool operator==(const Type&) const = default;
  };

  // Refuses a repeated name, and more than kMaxResources types.
  void add(Type type);

  size_t size() const { return types_.size(); }
  const Type& operator[](size_t index) const { return types_[index]; }
  // "memory" is another name for "memory-mb".
  std::optional<size_t> find(std::string_view name) const;

  // How many of Resources' units make one of the resource's own.
  static constexpr int64_t scale(size_t index) { return index == kCpu ? kMilli : 1; }

  // "4096 MB" or "1.5 vcores" or "2 yarn.io/gpu".
  std::string describe(size_t index, int64_t amount) const;
  // "4096 MB, 2 vcores", then any other resource that is not zero.
  std::string describe(const Resources& resources) const;

  bool operator==(const ResourceTypes&) const = default;

 private:
  std::vector<Type> types_{{"memory-mb", "Mi"}, {"vcores", ""}};
};

}  // namespace heddle
