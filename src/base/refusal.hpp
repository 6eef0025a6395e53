#pragma once

#include <stdexcept>
#include <string>

namespace heddle {

// A call or an input that Heddle declines, with a sentence for the user. Each door turns the kind
// into its own form: a Hadoop exception class, an HTTP status, exit status 2.
class Refusal : public std::runtime_error {
 public:
  enum class Kind {
    invalid,
    forbidden,
    unsupported,
    unknown_application,
    unknown_attempt,
    unknown_container,
    master_not_registered,
    invalid_master_call,
    invalid_ask,
    invalid_label,
    invalid_release,
    invalid_token,
    unavailable,  // Worth trying again later.
  };

  Refusal(Kind kind, const std::string& sentence) : std::runtime_error(sentence), kind_(kind) {}
  explicit Refusal(const std::string& sentence) : Refusal(Kind::invalid, sentence) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace heddle
