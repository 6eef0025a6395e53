#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "node/files.hpp"

namespace heddle::node {

// A test with a folder of its own.
class ScratchTest : public testing::Test {
 protected:
  ScratchTest() {
    std::string name = fs::temp_directory_path() / "heddle-node-XXXXXX";
    folder_ = mkdtemp(name.data());
  }
  ~ScratchTest() override { remove_tree(folder_); }

  fs::path put(const fs::path& name, std::string_view bytes) {
    fs::create_directories((folder_ / name).parent_path());
    write_file(folder_ / name, bytes, 0644);
    return folder_ / name;
  }

  fs::path folder_;
};

inline auto Fails(const std::string& words) {
  return testing::ThrowsMessage<std::exception>(testing::HasSubstr(words));
}

}  // namespace heddle::node
