#pragma once

#include <optional>
#include <string>

#include "scheduler/admission.hpp"

namespace heddle::scheduler {

// Why an application waits.
struct Reason {
  std::string code;      // Stable, for scripts: "queue_maximum", "user_limit", ...
  std::string summary;   // The limit, its figures and what was asked.
  std::string property;  // The setting behind the limit, if there is one.
  std::string advice;

  std::string text() const;
};

// Puts the checks that placement makes into words. Nothing if the application asks for nothing.
std::optional<Reason> explain(const App& app, const Machines& machines, const SchedulerSpec& spec,
                              const Admission& admission);

}  // namespace heddle::scheduler
