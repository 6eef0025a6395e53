#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/refusal.hpp"
#include "base/time.hpp"
#include "scheduler/acl.hpp"

namespace heddle::config {

struct Origin {
  std::shared_ptr<const std::string> source;  // A file, or "-D"; null if the program set it.
  int line = 0;

  static Origin of(std::string source, int line = 0) {
    return {std::make_shared<const std::string>(std::move(source)), line};
  }
  // "file:line", or as much of it as is known.
  std::string describe() const;
};

// One property's value, and the ways to read it. Each throws a Refusal if it cannot.
struct Setting {
  std::string name;
  std::string value;  // Variables expanded, spaces kept.
  Origin origin;

  std::string_view text() const;  // Trimmed.
  bool blank() const { return text().empty(); }
  // Decimal, or hexadecimal after 0x.
  int64_t integer(int64_t least = std::numeric_limits<int64_t>::min(),
                  int64_t most = std::numeric_limits<int64_t>::max()) const;
  bool boolean() const;
  double number(double least = std::numeric_limits<double>::lowest(),
                double most = std::numeric_limits<double>::max()) const;
  // Split at commas and line ends, trimmed, without empty items.
  std::vector<std::string> list() const;
  // With ns, us, ms, s, m, h or d; a bare number counts `unit`s.
  Duration duration(Duration unit = Duration(1)) const;
  int64_t bytes(int64_t unit = 1) const;
  // The position of the value among `choices`, whatever its case.
  size_t choice(std::initializer_list<std::string_view> choices) const;
  // "users groups", each a comma list; "*" is everyone.
  Acl acl() const;

  // `name = "value" (file:line) ` and then `remark`.
  std::string say(std::string_view remark) const;
  Refusal refusal(std::string_view complaint) const { return Refusal(say(complaint)); }
};

// "4g", "4GiB", "1.5 GB" or "4096m", all in powers of 1024; a bare number counts `unit` bytes.
std::optional<int64_t> parse_bytes(std::string_view text, int64_t unit = 1);

}  // namespace heddle::config
