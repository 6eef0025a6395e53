#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/refusal.hpp"

// Expects `statement` to throw a Refusal whose sentence has `words` in it.
#define EXPECT_REFUSED(statement, words)  \
  EXPECT_THAT([&] { (void)(statement); }, \
              ::testing::ThrowsMessage<::heddle::Refusal>(::testing::HasSubstr(words)))
