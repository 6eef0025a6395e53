#pragma once

#include "api/backend.hpp"
#include "api/yarn/keys.hpp"
#include "proto/cluster.pb.h"

namespace heddle::api::yarn {

// An unknown queue leaves the response empty, which Hadoop's clients take for "no such queue".
void write_queue_info(Backend& backend, const Keys& keys, const wire::GetQueueInfoRequest& request,
                      const Identity& who, wire::GetQueueInfoResponse& response);

}  // namespace heddle::api::yarn
