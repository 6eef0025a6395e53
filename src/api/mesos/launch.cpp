#include "api/download.hpp"
#include "api/mesos/calls.hpp"
#include "base/refusal.hpp"
#include "proto/records.pb.h"

namespace heddle::api::mesos {
namespace {

// Only the node knows the folder, and a command may have an argv[0] that is not its program. The
// user's words are this script's arguments, never its text.
constexpr const char* kStarter = R"(export MESOS_SANDBOX="$PWD"; exec -a "$1" -- "$0" "${@:2}")";

}  // namespace

std::string write_launch(const v1::CommandInfo& command, const std::string& copy) {
  if (command.value().empty()) throw Refusal("The task has no command.");
  std::vector<std::string> words{command.value()};
  if (command.shell()) {
    words = {"/bin/sh", "sh", "-c", command.value()};
  } else if (command.arguments().empty()) {
    words.push_back(command.value());
  } else {
    words.insert(words.end(), command.arguments().begin(), command.arguments().end());
  }
  wire::ContainerLaunchContext launch;
  for (const char* word : {"/bin/bash", "--norc", "-c", kStarter}) launch.add_argv(word);
  for (std::string& word : words) launch.add_argv(std::move(word));
  for (const v1::Variable& variable : command.environment().variables()) {
    wire::StringStringMap& entry = *launch.add_environment();
    entry.set_key(variable.name());
    entry.set_value(variable.value());
  }
  for (const v1::Uri& uri : command.uris()) {
    add_download({.uri = uri.value(),
                  .unpack = uri.extract() && !uri.executable(),
                  .name = uri.output_file(),
                  .cached = uri.cache()},
                 copy, launch);
  }
  return launch.SerializeAsString();
}

}  // namespace heddle::api::mesos
