#include "cli/command.hpp"

namespace heddle::cli {

Command queues_command();

std::vector<Command> all_commands() {
  return {
      queues_command(),
  };
}

}  // namespace heddle::cli
