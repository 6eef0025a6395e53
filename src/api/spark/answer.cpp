#include "api/spark/answer.hpp"

namespace heddle::api::spark {

Answer::Answer(std::string_view action, bool success) {
  text_.append("{\n  \"action\" : \"").append(action).push_back('"');
  field("serverSparkVersion", std::string_view("heddle-" HEDDLE_VERSION)).field("success", success);
}

http::Response Answer::finish(int status) {
  text_ += "\n}\n";
  return http::Response::json(std::move(text_), status);
}

bool is_spark_submit(const http::Request& request) {
  return request.header("User-Agent").value_or("").starts_with("Java/");
}

http::Response refuse(const std::exception& error, bool to_spark_submit) {
  const std::string_view reason = error.what();
  if (to_spark_submit) return http::Response::text(std::string(reason), 500);
  return Answer("ErrorResponse", false)
      .field("message", reason)
      .finish(http::Response::error(error).status);
}

}  // namespace heddle::api::spark
