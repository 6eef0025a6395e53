#include "io/endpoint.hpp"

#include <absl/cleanup/cleanup.h>
#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

#include <cstring>

#include "base/refusal.hpp"

namespace heddle::io {
namespace {

constexpr size_t kV4Offset = 12;
constexpr Ip kV4Wildcard{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
constexpr Ip kV6Loopback{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};

Endpoint ask(int (*call)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return call(socket, address, &size) == 0 ? Endpoint::from(address) : Endpoint{};
}

}  // namespace

std::optional<Ip> Ip::parse(const std::string& numeric) {
  Ip ip = kV4Wildcard;
  if (::inet_pton(AF_INET, numeric.c_str(), &ip.bytes[kV4Offset]) == 1) return ip;
  if (::inet_pton(AF_INET6, numeric.c_str(), ip.bytes.data()) == 1) return ip;
  return std::nullopt;
}

bool Ip::is_v4() const { return std::memcmp(&bytes, &kV4Wildcard.bytes, kV4Offset) == 0; }

bool Ip::is_loopback() const {
  return is_v4() ? bytes[kV4Offset] == 127 : bytes == kV6Loopback.bytes;
}

bool Ip::is_wildcard() const { return bytes == kV4Wildcard.bytes || bytes == Ip{}.bytes; }

std::string to_string(const Ip& ip) {
  char text[INET6_ADDRSTRLEN];
  return ip.is_v4() ? ::inet_ntop(AF_INET, &ip.bytes[kV4Offset], text, sizeof text)
                    : ::inet_ntop(AF_INET6, ip.bytes.data(), text, sizeof text);
}

Endpoint Endpoint::from(const sockaddr* address) {
  Endpoint endpoint{.ip = kV4Wildcard};
  if (address->sa_family == AF_INET) {
    const auto* v4 = reinterpret_cast<const sockaddr_in*>(address);
    std::memcpy(&endpoint.ip.bytes[kV4Offset], &v4->sin_addr, sizeof v4->sin_addr);
    endpoint.port = ntohs(v4->sin_port);
  } else {
    const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address);
    std::memcpy(endpoint.ip.bytes.data(), &v6->sin6_addr, sizeof v6->sin6_addr);
    endpoint.port = ntohs(v6->sin6_port);
  }
  return endpoint;
}

Endpoint Endpoint::local(int socket) { return ask(::getsockname, socket); }

Endpoint Endpoint::peer(int socket) { return ask(::getpeername, socket); }

int Endpoint::apply(int (*call)(int, const sockaddr*, socklen_t), int socket) const {
  if (ip.is_v4()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, &ip.bytes[kV4Offset], sizeof v4.sin_addr);
    return call(socket, reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v6.sin6_addr, ip.bytes.data(), sizeof v6.sin6_addr);
  return call(socket, reinterpret_cast<const sockaddr*>(&v6), sizeof v6);
}

std::vector<Endpoint> resolve(const Address& address) {
  if (const auto ip = Ip::parse(address.host)) return {{*ip, address.port}};

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(address.host.c_str(), nullptr, &hints, &found)) {
    throw Refusal(fmt::format("Cannot look up {}: {}.", address.host, ::gai_strerror(error)));
  }
  const absl::Cleanup release = [found] { ::freeaddrinfo(found); };

  std::vector<Endpoint> endpoints;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      if (entry->ai_family != family) continue;
      endpoints.push_back({Endpoint::from(entry->ai_addr).ip, address.port});
    }
  }
  return endpoints;
}

}  // namespace heddle::io
