#pragma once

#include <string_view>

// The names under which YARN's protocols travel.
namespace heddle::wire {

inline constexpr std::string_view kClientProtocol =
    "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";
inline constexpr std::string_view kMasterProtocol =
    "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB";
inline constexpr std::string_view kContainerProtocol =
    "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB";
inline constexpr std::string_view kTrackerProtocol =
    "org.apache.hadoop.yarn.server.api.ResourceTrackerPB";
inline constexpr std::string_view kAdminProtocol =
    "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB";

}  // namespace heddle::wire
