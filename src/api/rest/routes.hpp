#pragma once

#include "api/backend.hpp"
#include "http/server.hpp"

namespace heddle::api::rest {

// Everything on the manager's HTTP port. The backend must outlive the server.
void add_routes(http::Server& server, Backend& backend);

}  // namespace heddle::api::rest
