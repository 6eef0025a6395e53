#include "api/rest/routes.hpp"

namespace heddle::api::rest {

void add_routes(http::Server& /*server*/, Backend& /*backend*/) {}

}  // namespace heddle::api::rest
