#pragma once

#include <functional>

#include "api/rest/door.hpp"

namespace heddle::api::rest {

struct ListingForm {
  std::function<void(json::Writer&)> begin;  // Leaves a list open.
  std::function<void(json::Writer&, const Call&, const cluster::Application&)> item;
  std::string if_empty;  // The whole answer.
};

// Answers with the applications that pass the filters of YARN's /apps, newest first. A long list is
// made piece by piece, as fast as the client reads it, so that it neither holds up the manager nor
// fills its memory.
void list_applications(Call& call, ListingForm form);

}  // namespace heddle::api::rest
