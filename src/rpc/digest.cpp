#include "rpc/digest.hpp"

#include <absl/strings/escaping.h>
#include <sasl/sasl.h>
#include <sasl/saslplug.h>

#include <cstring>
#include <exception>
#include <mutex>

#include "base/refusal.hpp"

namespace heddle::rpc::digest {
namespace {

char plugin_name[] = "heddle";

// Cyrus asks for the password through a plug-in, in the middle of a step.
struct Step {
  Verifier::PasswordOf password_of;
  std::exception_ptr error;
};
thread_local Step* current_step = nullptr;

int supply_password(void*, sasl_server_params_t* params, unsigned flags, const char* user,
                    unsigned size) {
  if ((flags & SASL_AUXPROP_AUTHZID) != 0) return SASL_OK;
  try {
    std::string identifier;
    if (!absl::Base64Unescape({user, size}, &identifier)) return SASL_NOUSER;
    const std::string password = absl::Base64Escape(current_step->password_of(identifier));
    return params->utils->prop_set(params->propctx, SASL_AUX_PASSWORD, password.c_str(), 0);
  } catch (...) {
    current_step->error = std::current_exception();
    return SASL_NOUSER;
  }
}

int describe_plugin(const sasl_utils_t*, int, int* version, sasl_auxprop_plug_t** plugin,
                    const char*) {
  static sasl_auxprop_plug_t ours{.auxprop_lookup = supply_password, .name = plugin_name};
  *version = SASL_AUXPROP_PLUG_VERSION;
  *plugin = &ours;
  return SASL_OK;
}

int get_option(void*, const char*, const char* option, const char** value, unsigned* size) {
  if (std::strcmp(option, "auxprop_plugin") != 0) return SASL_FAIL;
  *value = plugin_name;
  if (size != nullptr) *size = std::strlen(plugin_name);
  return SASL_OK;
}

// Other mechanisms' plug-ins would pull their libraries into the daemon.
int choose_file(void*, const char* file, sasl_verify_type_t) {
  return std::strstr(file, "digestmd5") != nullptr ? SASL_OK : SASL_CONTINUE;
}

int stay_silent(void*, int, const char*) { return SASL_OK; }

template <typename F>
sasl_callback_t callback(unsigned long id, F* function) {
  return {id, reinterpret_cast<int (*)()>(reinterpret_cast<void (*)()>(function)), nullptr};
}

void require(bool done, int result, std::string_view what) {
  if (done) return;
  throw Refusal(Refusal::Kind::invalid_token,
                std::string(what) + " (" + sasl_errstring(result, nullptr, nullptr) + ").");
}

void require_set_up(int result) {
  require(result >= SASL_OK, result, "DIGEST-MD5 cannot start; is libsasl2-modules installed?");
}

void initialize() {
  static const sasl_callback_t kCallbacks[] = {callback(SASL_CB_GETOPT, get_option),
                                               callback(SASL_CB_VERIFYFILE, choose_file),
                                               callback(SASL_CB_LOG, stay_silent),
                                               {SASL_CB_LIST_END, nullptr, nullptr}};
  static const int result = [] {
    sasl_set_mutex([]() -> void* { return new std::mutex; },
                   [](void* mutex) { return static_cast<std::mutex*>(mutex)->lock(), SASL_OK; },
                   [](void* mutex) { return static_cast<std::mutex*>(mutex)->unlock(), SASL_OK; },
                   [](void* mutex) { delete static_cast<std::mutex*>(mutex); });
    return std::min({sasl_server_init(kCallbacks, nullptr), sasl_client_init(kCallbacks),
                     sasl_auxprop_add_plugin(plugin_name, describe_plugin)});
  }();
  require_set_up(result);
}

void authenticate_only(sasl_conn_t* connection) {
  const sasl_security_properties_t no_wrapping{.min_ssf = 0, .max_ssf = 0};
  require_set_up(sasl_setprop(connection, SASL_SEC_PROPS, &no_wrapping));
}

}  // namespace

void Dispose::operator()(sasl_conn* connection) const { sasl_dispose(&connection); }

Verifier::Verifier() {
  initialize();
  sasl_conn_t* made = nullptr;
  require_set_up(sasl_server_new(kService, kServer, nullptr, nullptr, nullptr, nullptr,
                                 SASL_SUCCESS_DATA, &made));
  connection_.reset(made);
  authenticate_only(made);
  const char* out = nullptr;
  unsigned size = 0;
  require_set_up(sasl_server_start(made, kMechanism, nullptr, 0, &out, &size));
  challenge_.assign(out, size);
}

std::string Verifier::verify(std::string_view response, PasswordOf password_of) {
  const std::string terminated(response);
  const char* out = nullptr;
  unsigned size = 0;
  Step step{password_of};
  current_step = &step;
  const int result =
      sasl_server_step(connection_.get(), terminated.c_str(), terminated.size(), &out, &size);
  current_step = nullptr;
  if (step.error) std::rethrow_exception(step.error);
  require(result == SASL_OK, result, "The token is forged or damaged: its password is wrong");
  return {out, size};
}

Prover::Prover(const security::Token& token, std::string_view challenge) {
  initialize();
  // Without a function, a callback is a question that a step returns.
  static constexpr sasl_callback_t kQuestions[] = {
      {SASL_CB_AUTHNAME}, {SASL_CB_USER}, {SASL_CB_PASS}, {SASL_CB_GETREALM}, {SASL_CB_LIST_END}};
  sasl_conn_t* made = nullptr;
  require_set_up(sasl_client_new(kService, kServer, nullptr, nullptr, kQuestions, 0, &made));
  connection_.reset(made);
  authenticate_only(made);
  sasl_interact_t* questions = nullptr;
  require_set_up(sasl_client_start(made, kMechanism, &questions, nullptr, nullptr, nullptr));

  const std::string terminated(challenge);
  const std::string name = absl::Base64Escape(token.identifier);
  const std::string password = absl::Base64Escape(token.password);
  const char* out = nullptr;
  unsigned size = 0;
  int result = SASL_OK;
  while ((result = sasl_client_step(made, terminated.c_str(), terminated.size(), &questions, &out,
                                    &size)) == SASL_INTERACT) {
    for (sasl_interact_t* each = questions; each->id != SASL_CB_LIST_END; ++each) {
      const char* answer = each->id == SASL_CB_AUTHNAME ? name.c_str()
                           : each->id == SASL_CB_PASS   ? password.c_str()
                                                        : "";
      each->result = answer;
      each->len = std::strlen(answer);
    }
  }
  require(result == SASL_CONTINUE, result, "The server's SASL challenge cannot be met");
  response_.assign(out, size);
}

void Prover::check_server(std::string_view proof) {
  const std::string terminated(proof);
  const char* out = nullptr;
  unsigned size = 0;
  const int result = sasl_client_step(connection_.get(), terminated.c_str(), terminated.size(),
                                      nullptr, &out, &size);
  require(result == SASL_OK && proof.starts_with("rspauth="), result,
          "The server does not know the token's password");
}

}  // namespace heddle::rpc::digest
