#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/refusal.hpp"

namespace heddle::config {

// Collects what is wrong with a configuration, so that the operator hears all of it at once.
struct Findings {
  std::vector<std::string> faults;
  std::vector<std::string> warnings;

  void fault(std::string sentence) { faults.push_back(std::move(sentence)); }
  void warn(std::string sentence) { warnings.push_back(std::move(sentence)); }

  // Runs `step`, and keeps its Refusal as a fault.
  template <typename Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Refusal& refusal) {
      fault(refusal.what());
    }
  }

  // A warning often explains a fault, as a misspelt capacity explains a wrong sum.
  void refuse_if_faulty(std::string_view subject, bool with_warnings) const {
    if (faults.empty()) return;
    std::string text = std::string(subject) + " is refused:";
    for (const std::string& sentence : faults) text += "\n  " + sentence;
    if (with_warnings) {
      for (const std::string& sentence : warnings) text += "\n  warning: " + sentence;
    }
    throw Refusal(text);
  }
};

}  // namespace heddle::config
