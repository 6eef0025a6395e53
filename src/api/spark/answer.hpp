#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "json/writer.hpp"

namespace heddle::api::spark {

// A reply in Spark's own layout, a field to a line: Airflow splits the lines at " : ".
class Answer {
 public:
  Answer(std::string_view action, bool success);

  template <typename T>
  Answer& field(std::string_view name, const T& value) {
    text_.append(",\n  \"").append(name).append("\" : ").append(json::Writer().item(value).take());
    return *this;
  }
  http::Response finish(int status = 200);

 private:
  std::string text_;
};

// Of all replies, only a 500 in plain text makes spark-submit both show the reason and fail.
bool is_spark_submit(const http::Request& request);
http::Response refuse(const std::exception& error, bool to_spark_submit);

}  // namespace heddle::api::spark
