#include "supervisor/process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::supervisor {
namespace {

std::string proc_path(pid_t pid, const char* rest) { return "/proc/" + std::to_string(pid) + rest; }

// Empty if the process has gone.
std::string read_proc(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY);
  if (file < 0) return text;
  std::array<char, 4096> chunk;
  for (ssize_t size = 0; (size = read(file, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), size);
  }
  close(file);
  return text;
}

void add_children(pid_t parent, std::vector<pid_t>& processes) {
  const std::string tasks = proc_path(parent, "/task/");
  DIR* threads = opendir(tasks.c_str());
  if (threads == nullptr) return;
  while (const dirent* thread = readdir(threads)) {
    if (thread->d_name[0] == '.') continue;
    std::string children = read_proc(tasks + thread->d_name + "/children");
    char* next = children.data();
    while (const auto child = static_cast<pid_t>(std::strtol(next, &next, 10))) {
      processes.push_back(child);
    }
  }
  closedir(threads);
}

// The sum of two lines such as "RssAnon:  12 kB", in bytes.
std::optional<int64_t> sum_of(const std::string& text, std::string_view first,
                              std::string_view second) {
  int64_t kibibytes = 0;
  for (const std::string_view label : {first, second}) {
    const size_t at = text.find(label);
    if (at == std::string::npos) return std::nullopt;
    kibibytes += std::strtoll(text.c_str() + at + label.size(), nullptr, 10);
  }
  return kibibytes * 1024;
}

int64_t resident(pid_t pid) {
  return sum_of(read_proc(proc_path(pid, "/status")), "\nRssAnon:", "\nRssShmem:").value_or(0);
}

// Walks the page tables, so it is slow. A process can also hide it by not being dumpable.
int64_t proportional(pid_t pid) {
  const auto sum =
      sum_of(read_proc(proc_path(pid, "/smaps_rollup")), "\nPss_Anon:", "\nPss_Shmem:");
  return sum ? *sum : resident(pid);
}

int64_t total(const std::vector<pid_t>& processes, int64_t (*measure)(pid_t)) {
  int64_t bytes = 0;
  for (const pid_t pid : processes) bytes += measure(pid);
  return bytes;
}

}  // namespace

std::vector<pid_t> descendants() {
  std::vector<pid_t> processes;
  add_children(getpid(), processes);
  for (size_t next = 0; next < processes.size(); ++next) add_children(processes[next], processes);
  return processes;
}

int64_t real_memory(const std::vector<pid_t>& processes, int64_t limit) {
  const int64_t at_most = total(processes, resident);
  return at_most <= limit ? at_most : total(processes, proportional);
}

}  // namespace heddle::supervisor
