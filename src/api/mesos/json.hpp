#pragma once

#include <string>
#include <string_view>

// Between protobuf's encoding of a message of mesos.proto, given by its name, and Mesos's JSON:
// fields and enum values by name, bytes in base64, and every integer as a number.
namespace heddle::api::mesos {

// These refuse a message that lacks a required field, and name it.
std::string to_json(std::string_view type, std::string_view encoded);
// Unknown fields and unknown values of optional enums are left out, as Mesos leaves them.
std::string from_json(std::string_view type, std::string_view json);

}  // namespace heddle::api::mesos
