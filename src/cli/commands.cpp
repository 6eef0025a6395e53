#include "cli/command.hpp"

namespace heddle::cli {

Command up_command();
Command manager_command();
Command node_command();
Command queues_command();

std::vector<Command> all_commands() {
  return {
      up_command(),
      manager_command(),
      node_command(),
      queues_command(),
  };
}

}  // namespace heddle::cli
