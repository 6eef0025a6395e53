#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/refusal.hpp"

namespace heddle::config {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The sentence of the Refusal that `step` throws, or "accepted".
template <typename Step>
std::string refusal_of(const Step& step) {
  try {
    step();
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
  return "accepted";
}

}  // namespace heddle::config
