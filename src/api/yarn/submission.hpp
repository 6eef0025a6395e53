#pragma once

#include "cluster/application.hpp"
#include "proto/client.pb.h"

namespace heddle::api::yarn {

// Refuses a context that is incomplete, or that asks for something that Heddle does not do.
cluster::Submission read_submission(const wire::ApplicationSubmissionContext& context,
                                    const Identity& who, const ResourceTypes& types);

}  // namespace heddle::api::yarn
