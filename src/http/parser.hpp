#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "http/message.hpp"

// HTTP/1.1 as bytes, in both directions.
namespace heddle::http {

// Bytes that are not HTTP, or too many of them.
struct BadMessage : std::runtime_error {
  BadMessage(int status, const std::string& sentence) : runtime_error(sentence), status(status) {}
  int status;
};

// Reads one message. Every fault is a BadMessage.
class Parser {
 public:
  enum class Expect { request, response, response_without_body };

  static std::unique_ptr<Parser> make(Expect expect, size_t max_header, size_t max_body);
  virtual ~Parser() = default;

  // Returns how many bytes it has taken; 0 if it needs more. It stops at the end of the head.
  virtual size_t feed(std::string_view bytes) = 0;
  // The connection has ended, which for some responses marks the end of the body.
  virtual void feed_end() = 0;

  virtual bool has_head() const = 0;
  virtual bool done() const = 0;
  virtual bool keep_alive() const = 0;

  std::string method;
  std::string target;
  int status = 0;
  bool http_1_1 = true;
  Fields headers;
  std::string body;  // What has arrived, less what the caller has taken out.
};

std::string_view reason_phrase(int status);

// Appends the headers, but for those that concern one connection or the body's framing.
void write_headers(std::string& out, const Fields& headers);

}  // namespace heddle::http
