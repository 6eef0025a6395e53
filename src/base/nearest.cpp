#include "base/nearest.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>

namespace heddle {
namespace {

// Insertions, deletions, replacements and swaps of neighbours; more than `limit` if it takes more.
size_t edits(std::string_view a, std::string_view b, size_t limit) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) > limit) return limit + 1;
  const auto shared = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(shared);
  b.remove_prefix(shared);

  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    if (std::ranges::min(row) > limit) return limit + 1;
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lowered = absl::AsciiStrToLower(std::string(word));
  size_t fewest = std::min<size_t>(word.size() / 3, 3) + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate == word) continue;
    const size_t count = edits(lowered, absl::AsciiStrToLower(candidate), fewest);
    if (count < fewest) {
      fewest = count;
      best = &candidate;
    }
  }
  return best ? " Did you mean " + *best + "?" : "";
}

}  // namespace heddle
