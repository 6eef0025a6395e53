#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Commands describe themselves as plain data, so that only main.cpp compiles the argument parser.
namespace heddle::cli {

struct Option {
  enum class Form {
    flag,      // Takes no value.
    single,    // Takes one value.
    repeated,  // Takes one value each time, and may come many times.
    greedy,    // Takes all the values that follow it.
  };

  std::string names;       // "--queue" or "-f,--follow"; without a dash, a positional.
  std::string value_name;  // "DIR"
  std::string help;
  Form form = Form::single;
  bool is_required = false;
  std::function<void(const std::string&)> take;  // Called for each value. May throw Refusal.

  Option required() && {
    is_required = true;
    return std::move(*this);
  }
};

// Options write to variables that `run` keeps alive, usually through a shared_ptr:
//
//   auto args = std::make_shared<Args>();
//   return {.name = "logs",
//           .help = "Print an application's logs",
//           .options = {flag("-f,--follow", args->follow, "Keep printing"),
//                       option("APP", "", args->app, "The application's id").required()},
//           .run = [args] { return logs(*args); }};
struct Command {
  std::string name;
  std::string help;
  std::vector<std::string> examples;
  std::vector<Option> options;
  std::vector<std::string>* trailing = nullptr;  // Gets the words after "--", untouched.
  std::vector<Command> subcommands;
  // Returns the exit status. A Refusal gives 2, any other exception 1. It does not run if a
  // subcommand does.
  std::function<int()> run;
};

// The one list of commands, in commands.cpp.
std::vector<Command> all_commands();

void parse_into(std::string& target, const std::string& text);
void parse_into(std::filesystem::path& target, const std::string& text);
void parse_into(int64_t& target, const std::string& text);
void parse_into(int32_t& target, const std::string& text);
void parse_into(uint16_t& target, const std::string& text);
void parse_into(double& target, const std::string& text);

template <typename T>
void parse_into(std::optional<T>& target, const std::string& text) {
  parse_into(target.emplace(), text);
}

template <typename T>
void parse_into(std::vector<T>& target, const std::string& text) {
  parse_into(target.emplace_back(), text);
}

template <typename T>
Option option(const std::string& names, const std::string& value_name, T& target,
              const std::string& help) {
  constexpr bool kIsList = requires { target.emplace_back(); };
  return {.names = names,
          .value_name = value_name,
          .help = help,
          .form = kIsList ? Option::Form::repeated : Option::Form::single,
          .take = [&target](const std::string& text) { parse_into(target, text); }};
}

Option flag(std::string names, bool& target, std::string help);

// "4g", "4GiB" or "4096m", as MB; a bare number is MB too. Throws Refusal.
int64_t parse_size_mb(std::string_view text);

// `target` is an int64_t or an optional one.
template <typename T>
Option size_option(const std::string& names, T& target, const std::string& help) {
  return {.names = names,
          .value_name = "SIZE",
          .help = help,
          .take = [&target](const std::string& text) { target = parse_size_mb(text); }};
}

}  // namespace heddle::cli
