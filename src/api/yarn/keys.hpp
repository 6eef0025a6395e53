#pragma once

#include "security/keys.hpp"

namespace heddle::api::yarn {

// What the manager signs with, one ring for each kind of token.
struct Keys {
  security::KeyRing containers;
  security::KeyRing nodes;
  security::KeyRing masters;
};

}  // namespace heddle::api::yarn
