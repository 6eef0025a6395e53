#include "cli/command.hpp"

namespace heddle::cli {

Command node_command();
Command queues_command();

std::vector<Command> all_commands() {
  return {
      node_command(),
      queues_command(),
  };
}

}  // namespace heddle::cli
