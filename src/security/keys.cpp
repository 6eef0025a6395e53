#include "security/keys.hpp"

#include <openssl/crypto.h>

#include <cstring>

#include "base/refusal.hpp"
#include "io/protobuf.hpp"
#include "security/random.hpp"

namespace heddle::security {
namespace {

constexpr size_t kSecretSize = 32;
enum RingField : uint32_t { kPrevious = 1, kCurrent = 2, kNext = 3 };
enum KeyField : uint32_t { kId = 1, kSecret = 2 };

Signature finish(SHA_CTX hash, std::string_view bytes) {
  Signature digest;
  SHA1_Update(&hash, bytes.data(), bytes.size());
  SHA1_Final(reinterpret_cast<unsigned char*>(digest.bytes.data()), &hash);
  return digest;
}

// RFC 2104's first block, hashed.
SHA_CTX after_padded_key(std::string_view secret, char pad) {
  SHA_CTX hash;
  SHA1_Init(&hash);
  std::string block(secret.size() > SHA_CBLOCK ? finish(hash, secret).view() : secret);
  block.resize(SHA_CBLOCK);
  for (char& byte : block) byte ^= pad;
  SHA1_Update(&hash, block.data(), block.size());
  return hash;
}

}  // namespace

MasterKey::MasterKey(int32_t id, std::string secret)
    : id_(id),
      secret_(std::move(secret)),
      inner_(after_padded_key(secret_, 0x36)),
      outer_(after_padded_key(secret_, 0x5c)) {}

MasterKey MasterKey::generate(int32_t id) { return {id, random_bytes(kSecretSize)}; }

Signature MasterKey::sign(std::string_view identifier) const {
  return finish(outer_, finish(inner_, identifier).view());
}

bool MasterKey::verify(std::string_view identifier, std::string_view password) const {
  const Signature right = sign(identifier);
  return password.size() == right.bytes.size() &&
         CRYPTO_memcmp(password.data(), right.bytes.data(), right.bytes.size()) == 0;
}

KeyRing KeyRing::generate() {
  // A random first id, so that peers can tell a new cluster's keys from an old one's. Three bytes
  // leave room for every later id.
  int32_t id = 0;
  for (const char byte : random_bytes(3)) id = id * 256 + static_cast<uint8_t>(byte);
  return KeyRing(MasterKey::generate(id + 1));
}

const MasterKey* KeyRing::find(int32_t id) const {
  if (current_.id() == id) return &current_;
  if (next_ && next_->id() == id) return &*next_;
  if (previous_ && previous_->id() == id) return &*previous_;
  return nullptr;
}

void KeyRing::announce_next() {
  if (!next_) next_ = MasterKey::generate(current_.id() + 1);
}

void KeyRing::activate_next() {
  if (next_) adopt(*std::exchange(next_, std::nullopt));
}

void KeyRing::adopt(MasterKey key) {
  if (key.id() != current_.id()) previous_ = std::move(current_);
  current_ = std::move(key);
}

std::string KeyRing::serialize() const {
  std::string bytes;
  pb::Writer ring(bytes);
  const auto add = [&](RingField field, const MasterKey& key) {
    pb::Writer out(ring, field);
    out.add_int32(kId, key.id());
    out.add_bytes(kSecret, key.secret());
  };
  if (previous_) add(kPrevious, *previous_);
  add(kCurrent, current_);
  if (next_) add(kNext, *next_);
  return bytes;
}

KeyRing KeyRing::parse(std::string_view bytes) try {
  const auto read = [&](RingField field) -> std::optional<MasterKey> {
    const std::string_view key = pb::find_bytes(bytes, field);
    const std::string_view secret = pb::find_bytes(key, kSecret);
    if (secret.empty()) return std::nullopt;
    return MasterKey(static_cast<int32_t>(pb::find_int(key, kId)), std::string(secret));
  };
  KeyRing ring(read(kCurrent).value());
  ring.previous_ = read(kPrevious);
  ring.next_ = read(kNext);
  return ring;
} catch (const std::exception&) {
  throw Refusal("The stored master keys are damaged.");
}

}  // namespace heddle::security
