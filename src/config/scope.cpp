#include "config/scope.hpp"

namespace heddle::config {

void Scope::read_flag(std::string_view key, bool& target) {
  read(key, [&](const Setting& setting) {
    try {
      target = setting.boolean();
    } catch (const Refusal&) {
      // YARN loads such a file, so Heddle must.
      findings_->warn(setting.say("has no effect: it is neither true nor false."));
    }
  });
}

void Scope::read_number(std::string_view key, double& target) {
  read(key, [&](const Setting& setting) { target = setting.number(); });
}

void Scope::read_int(std::string_view key, int32_t& target) {
  read(key, [&](const Setting& setting) { target = setting.integer(INT32_MIN, INT32_MAX); });
}

void Scope::read_int(std::string_view key, int64_t& target) {
  read(key, [&](const Setting& setting) { target = setting.integer(); });
}

}  // namespace heddle::config
