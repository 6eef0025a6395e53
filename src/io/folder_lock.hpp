#pragma once

#include <filesystem>

#include "io/descriptor.hpp"

namespace heddle::io {

// Creates the folder if need be and holds it for as long as the result lives. A folder that is
// held already is refused, with the holder's process id.
[[nodiscard]] Descriptor lock_folder(const std::filesystem::path& folder);

}  // namespace heddle::io
