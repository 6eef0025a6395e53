#include "rpc/errors.hpp"

namespace heddle::rpc {

// Never a plain IOException: clients take that for an outage and try again for many minutes.
std::string_view exception_class(Refusal::Kind kind) {
  switch (kind) {
    using enum Refusal::Kind;
    case invalid:
    case unsupported:
      return kYarnException;
    case forbidden:
      return "org.apache.hadoop.security.AccessControlException";
    case unknown_application:
      return "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException";
    case unknown_attempt:
      return "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException";
    case unknown_container:
      return "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException";
    case master_not_registered:
      return "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException";
    case invalid_master_call:
      return "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException";
    case invalid_ask:
      return "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException";
    case invalid_label:
      return "org.apache.hadoop.yarn.exceptions.InvalidLabelResourceRequestException";
    case invalid_release:
      return "org.apache.hadoop.yarn.exceptions.InvalidContainerReleaseException";
    case invalid_token:
      return "org.apache.hadoop.security.token.SecretManager$InvalidToken";
    case unavailable:
      return "org.apache.hadoop.ipc.RetriableException";
  }
  return kYarnException;
}

}  // namespace heddle::rpc
