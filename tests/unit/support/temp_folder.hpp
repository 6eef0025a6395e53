#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace heddle::testing {

class TempFolder {
 public:
  TempFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "heddle-test-XXXXXX";
    path_ = ::mkdtemp(pattern.data());
  }
  TempFolder(TempFolder&&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace heddle::testing
