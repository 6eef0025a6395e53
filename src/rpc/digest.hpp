#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>
#include <string_view>

#include "security/tokens.hpp"

struct sasl_conn;

// Proving that one holds a token without showing its password: SASL's DIGEST-MD5, by Cyrus SASL.
// The user's name is the token's identifier. Every failure is a Refusal.
namespace heddle::rpc::digest {

inline constexpr const char* kMechanism = "DIGEST-MD5";
inline constexpr const char* kService = "";
inline constexpr const char* kServer = "default";

struct Dispose {
  void operator()(sasl_conn* connection) const;
};

class Verifier {
 public:
  using PasswordOf = absl::FunctionRef<std::string(std::string_view identifier)>;

  Verifier();

  const std::string& challenge() const { return challenge_; }
  // Returns the server's own proof. What `password_of` throws leaves through here.
  std::string verify(std::string_view response, PasswordOf password_of);

 private:
  std::unique_ptr<sasl_conn, Dispose> connection_;
  std::string challenge_;
};

class Prover {
 public:
  // May block, because Cyrus looks up this machine's name.
  Prover(const security::Token& token, std::string_view challenge);

  const std::string& response() const { return response_; }
  // Refuses a server that does not know the password either.
  void check_server(std::string_view proof);

 private:
  std::unique_ptr<sasl_conn, Dispose> connection_;
  std::string response_;
};

}  // namespace heddle::rpc::digest
