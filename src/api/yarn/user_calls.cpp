#include "api/yarn/user_calls.hpp"

namespace heddle::api::yarn {

void UserCalls::identify(Backend& backend, rpc::Call& call, Later later) {
  Identity claimed{.user = call.caller().user, .real_user = call.caller().real_user};
  backend.identify(std::move(claimed),
                   [call = std::move(call), later = std::move(later)](const Identity& who) mutable {
                     try {
                       later(who, call);
                     } catch (const std::exception& error) {
                       call.fail(error);
                     }
                   });
}

void UserCalls::reply_when_durable(Backend& backend, rpc::Call& call, std::string reply,
                                   std::optional<AppId> only) {
  io::Task send = [call = std::move(call), reply = std::move(reply)]() mutable {
    call.reply(reply);
  };
  only ? backend.when_durable(*only, std::move(send)) : backend.when_durable(std::move(send));
}

Backend::Done UserCalls::finisher(rpc::Call& call) {
  return [call = std::move(call)](const std::exception_ptr& error) mutable {
    error ? call.fail(error) : call.reply();
  };
}

}  // namespace heddle::api::yarn
