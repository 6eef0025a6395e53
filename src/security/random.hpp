#pragma once

#include <unistd.h>

#include <string>
#include <system_error>

namespace heddle::security {

// Up to 256 unpredictable bytes.
inline std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  if (::getentropy(bytes.data(), count) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return bytes;
}

}  // namespace heddle::security
