#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <iostream>

#include "base/nearest.hpp"
#include "base/refusal.hpp"
#include "cli/command.hpp"

namespace heddle::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kRefused = 2;

void declare(CLI::App& app, const Option& option) {
  if (option.form == Option::Form::flag) {
    app.add_flag_callback(option.names, [&option] { option.take(""); }, option.help);
    return;
  }
  const auto take_all = [&option](const CLI::results_t& values) {
    try {
      std::ranges::for_each(values, option.take);
    } catch (const Refusal& refusal) {
      throw Refusal(option.names + ": " + refusal.what());
    }
    return true;
  };
  CLI::Option* declared = app.add_option(option.names, take_all, option.help);
  declared->type_name(option.value_name)->required(option.is_required);
  if (option.form == Option::Form::single) return;
  declared->take_all();
  if (option.form == Option::Form::greedy || declared->get_positional()) {
    declared->expected(1, -1)->allow_extra_args();
  }
}

void declare(CLI::App& app, const Command& command) {
  for (const Option& option : command.options) declare(app, option);
  for (const Command& sub : command.subcommands) {
    declare(*app.add_subcommand(sub.name, sub.help), sub);
  }
  app.require_subcommand(0, 1);
  std::string footer = command.trailing ? "The command to run follows \"--\".\n" : "";
  if (!command.examples.empty()) footer += "Examples:";
  for (const std::string& example : command.examples) footer += "\n  " + example;
  app.footer(footer);
}

const Command* chosen(const CLI::App& app, const Command& command) {
  for (const Command& sub : command.subcommands) {
    if (app.got_subcommand(sub.name)) return chosen(*app.get_subcommand(sub.name), sub);
  }
  return &command;
}

void check_name(const Command& top, const std::string& word) {
  std::vector<std::string> names(top.subcommands.size());
  std::ranges::transform(top.subcommands, names.begin(), &Command::name);
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  throw Refusal("There is no command " + word + "; --help lists them." + suggestion(word, names));
}

int run(std::vector<std::string> words) {
  const Command top{.name = "heddle",
                    .help = "Heddle, a cluster resource manager that speaks YARN's protocols",
                    .subcommands = all_commands()};
  CLI::App app(top.help, top.name);
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION);
  declare(app, top);

  if (!words.empty()) check_name(top, words.front());
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> reversed(std::make_reverse_iterator(dashes), words.rend());
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    if (dynamic_cast<const CLI::ExtrasError*>(&error) && chosen(app, top)->trailing) {
      throw Refusal(words.front() + " does not know " + app.remaining(true).front() +
                    ". The command to run must follow \"--\".");
    }
    return app.exit(error) == 0 ? 0 : kRefused;
  }

  const Command& command = *chosen(app, top);
  if (!command.run) {
    std::cerr << app.help();
    return kRefused;
  }
  if (dashes != words.end()) {
    if (!command.trailing) throw Refusal(command.name + " takes nothing after \"--\".");
    command.trailing->assign(dashes + 1, words.end());
  }
  return command.run();
}

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) {
  try {
    return heddle::cli::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "heddle: " << error.what() << '\n';
    const auto* refusal = dynamic_cast<const heddle::Refusal*>(&error);
    const bool refused = refusal && refusal->kind() != heddle::Refusal::Kind::unavailable;
    return refused ? heddle::cli::kRefused : heddle::cli::kFailed;
  }
}
