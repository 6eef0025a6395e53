#pragma once

#include "cluster/application.hpp"
#include "proto/client.pb.h"

namespace heddle::api::yarn {

// Leaves the filter's scope and limit to the caller.
bool matches(const wire::GetApplicationsRequest& filter, const cluster::Application& app);

}  // namespace heddle::api::yarn
