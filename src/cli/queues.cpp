#include "cli/queue_plan.hpp"

namespace heddle::cli {

Command queues_command() {
  return {.name = "queues", .help = "Show the queues", .subcommands = {queue_plan_command({})}};
}

}  // namespace heddle::cli
