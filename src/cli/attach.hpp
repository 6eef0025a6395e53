#pragma once

#include "cli/manager_client.hpp"

namespace heddle::cli {

// Makes a hosted application of `tasks` tasks look like a local command: copies its output until it
// is over, says why it waits, and returns its exit status.
int attach(ManagerClient& manager, AppId app, int32_t tasks);

}  // namespace heddle::cli
