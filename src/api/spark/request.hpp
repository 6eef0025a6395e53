#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/refusal.hpp"

namespace heddle::api::spark {

// Spark's properties, read as Spark reads them. A value of the wrong form is a Refusal.
struct Properties : absl::btree_map<std::string, std::string, std::less<>> {
  // Trimmed. An empty value counts as unset.
  std::optional<std::string_view> text(std::string_view name) const;
  // The first of the names that is set.
  std::optional<std::string_view> text(std::initializer_list<std::string_view> names) const;
  bool flag(std::string_view name) const;
  std::optional<int32_t> integer(std::string_view name, int32_t least) const;
  std::optional<double> positive(std::string_view name) const;
  // "512m", "2g". A bare number counts MB.
  std::optional<int64_t> megabytes(std::string_view name) const;

  Refusal refusal(std::string_view name, std::string_view complaint) const;
};

// A CreateSubmissionRequest. All of its text is fit for an argument vector or an environment.
struct Request {
  std::string client_version;
  std::string resource;
  std::string main_class;
  std::vector<std::string> arguments;
  Properties properties;
  Properties environment;

  static Request parse(std::string_view body);
};

}  // namespace heddle::api::spark
