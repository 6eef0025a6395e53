#include "http/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace heddle::http {
namespace {

namespace beast = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;
using Length = boost::optional<uint64_t>;

template <bool kRequest>
class BeastParser final : public Parser, private beast::basic_parser<kRequest> {
 public:
  BeastParser(bool skip_body, size_t max_header, size_t max_body)
      : max_header_(max_header), max_body_(max_body) {
    this->header_limit(static_cast<uint32_t>(max_header));
    this->body_limit(max_body);
    this->skip(skip_body);
  }

  size_t feed(std::string_view bytes) override {
    error_code error;
    const size_t taken = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    // Beast sets no limit on a chunk's first line, or on trailers.
    if (error == beast::error::header_limit ||
        (error == beast::error::need_more && bytes.size() - taken > max_header_)) {
      throw BadMessage(431, fmt::format("The headers are over {} bytes.", max_header_));
    }
    if (error != beast::error::need_more) check(error);
    return taken;
  }

  void feed_end() override {
    error_code shows_as_not_done;
    if (has_head()) this->put_eof(shows_as_not_done);
  }

  bool has_head() const override { return this->is_header_done(); }
  bool done() const override { return this->is_done(); }
  bool keep_alive() const override { return beast::basic_parser<kRequest>::keep_alive(); }

 private:
  void check(error_code error) const {
    if (error == beast::error::body_limit) {
      throw BadMessage(413, fmt::format("The body is over {} bytes.", max_body_));
    }
    if (error) throw BadMessage(400, fmt::format("This is not HTTP: {}.", error.message()));
  }

  void on_request_impl(beast::verb, string_view name, string_view path, int version,
                       error_code&) override {
    method = name;
    target = path;
    http_1_1 = version >= 11;
  }
  void on_response_impl(int code, string_view, int, error_code&) override { status = code; }
  void on_field_impl(beast::field, string_view name, string_view value, error_code&) override {
    headers.emplace_back(name, value);
  }
  size_t on_body_impl(string_view bytes, error_code&) override {
    body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const Length&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  size_t max_header_;
  size_t max_body_;
};

}  // namespace

std::unique_ptr<Parser> Parser::make(Expect expect, size_t max_header, size_t max_body) {
  if (expect == Expect::request) {
    return std::make_unique<BeastParser<true>>(false, max_header, max_body);
  }
  const bool skip_body = expect == Expect::response_without_body;
  return std::make_unique<BeastParser<false>>(skip_body, max_header, max_body);
}

std::string_view reason_phrase(int status) {
  return beast::obsolete_reason(beast::int_to_status(status));
}

void write_headers(std::string& out, const Fields& headers) {
  using enum beast::field;
  constexpr std::array kTransports = {connection, content_length,   expect,  keep_alive,       te,
                                      trailer,    proxy_connection, upgrade, transfer_encoding};
  // A line break in a user's text would start a header of their own.
  const auto add = [&](std::string_view text) {
    for (const char c : text) out += c == '\r' || c == '\n' || c == '\0' ? ' ' : c;
  };
  for (const auto& [name, value] : headers) {
    if (std::ranges::count(kTransports, beast::string_to_field(name)) > 0) continue;
    add(name);
    out += ": ";
    add(value);
    out += "\r\n";
  }
}

}  // namespace heddle::http
