#pragma once

#include <openssl/sha.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::security {

struct Signature {
  std::array<char, SHA_DIGEST_LENGTH> bytes;

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
};

// Signs token identifiers as Hadoop does, with HMAC-SHA1.
class MasterKey {
 public:
  MasterKey(int32_t id, std::string secret);
  static MasterKey generate(int32_t id);

  int32_t id() const { return id_; }
  const std::string& secret() const { return secret_; }

  Signature sign(std::string_view identifier) const;
  // Takes the same time wherever the password is wrong.
  bool verify(std::string_view identifier, std::string_view password) const;

 private:
  int32_t id_;
  std::string secret_;
  // The hash's state after each padded key, which halves the work for a short identifier.
  SHA_CTX inner_;
  SHA_CTX outer_;
};

// The keys that are honoured for one kind of token. A key is announced as the next one, so that
// peers can learn it, before it signs; it is still honoured for one turn after it is replaced.
class KeyRing {
 public:
  explicit KeyRing(MasterKey current) : current_(std::move(current)) {}
  static KeyRing generate();

  const MasterKey& current() const { return current_; }
  const std::optional<MasterKey>& next() const { return next_; }
  // What peers should learn: the next key if one is announced, else the current one.
  const MasterKey& newest() const { return next_ ? *next_ : current_; }
  const MasterKey* find(int32_t id) const;

  void announce_next();
  void activate_next();
  // Makes a key from elsewhere the current one, unless it is that already.
  void adopt(MasterKey key);

  // For the store.
  std::string serialize() const;
  static KeyRing parse(std::string_view bytes);

 private:
  std::optional<MasterKey> previous_;
  MasterKey current_;
  std::optional<MasterKey> next_;
};

}  // namespace heddle::security
