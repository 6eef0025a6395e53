#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "cli/app_watch.hpp"
#include "cli/attach.hpp"
#include "cli/kill_switch.hpp"
#include "cli/table.hpp"
#include "json/writer.hpp"
#include "proto/records.pb.h"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;
using Assignments = std::map<std::string, std::string>;

constexpr int kBrokenPipe = 128 + SIGPIPE;

struct Arguments {
  CommonOptions common;
  std::vector<std::string> command;
  std::optional<std::string> name;
  std::optional<std::string> queue;
  std::optional<std::string> label;
  std::optional<int32_t> priority;
  std::optional<int64_t> memory_mb;
  std::optional<int32_t> vcores;
  Assignments resources;
  Assignments environment;
  std::vector<fs::path> files;
  int32_t count = 1;
  std::optional<int32_t> max_per_node;
  bool supervise = false;
  bool detach = false;
};

Option assignment_option(std::string name, const std::string& value_name, Assignments& target,
                         std::string help) {
  return {.names = std::move(name),
          .value_name = value_name,
          .help = std::move(help),
          .form = Option::Form::repeated,
          .take = [&target, value_name](const std::string& text) {
            const size_t sign = text.find('=');
            if (sign == 0 || sign == std::string::npos)
              throw Refusal(fmt::format("\"{}\" is not of the form {}.", text, value_name));
            target[text.substr(0, sign)] = text.substr(sign + 1);
          }};
}

void add_files(const std::vector<fs::path>& files, wire::ContainerLaunchContext& launch) {
  std::set<std::string> names;
  for (const fs::path& file : files) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0 || ::access(file.c_str(), R_OK) != 0)
      throw Refusal(fmt::format("--file {}: {}.", file.native(), std::strerror(errno)));
    const fs::path source = fs::canonical(file);
    // A link goes by its own name; "folder/" and "." by that of the folder.
    const fs::path last = fs::absolute(file).lexically_normal().filename();
    const std::string name = last.empty() ? source.filename() : last;
    if (!names.insert(name).second)
      throw Refusal(fmt::format("--file {}: two of the files are called {}.", file.native(), name));

    wire::StringLocalResourceMap& entry = *launch.add_localresources();
    entry.set_key(name);
    wire::LocalResource& resource = *entry.mutable_value();
    resource.mutable_resource()->set_scheme("file");
    resource.mutable_resource()->set_file(source);
    resource.set_type(wire::FILE);
    resource.set_visibility(wire::APPLICATION);
    resource.set_size(status.st_size);
    resource.set_timestamp(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
  }
}

std::string launch_of(const Arguments& args) {
  wire::ContainerLaunchContext launch;
  for (const std::string& word : args.command) launch.add_argv(word);
  for (const auto& [name, value] : args.environment) {
    wire::StringStringMap& variable = *launch.add_environment();
    variable.set_key(name);
    variable.set_value(value);
  }
  add_files(args.files, launch);
  return launch.SerializeAsString();
}

std::string submission_of(const Arguments& args) {
  json::Writer out;
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) out.field(name, *value);
  };
  out.object().field("name", args.name.value_or(fs::path(args.command.front()).filename()));
  out.field("count", args.count).field("supervise", args.supervise);
  out.field("launch", absl::Base64Escape(launch_of(args)));
  add("max_per_node", args.max_per_node);
  add("queue", args.queue);
  add("label", args.label);
  add("priority", args.priority);
  out.object("resources");
  add("memory-mb", args.memory_mb);
  add("vcores", args.vcores);
  for (const auto& [name, amount] : args.resources) out.field(name, amount);
  return out.finish();
}

// The id is taken first, so that a submission whose answer is lost can be sent again.
AppId new_id(const ManagerClient& manager) {
  const std::string body = manager.call("POST", "/ws/v1/cluster/apps/new-application");
  return parse_app_id(json::Value::parse(body)["application-id"].text()).value();
}

void submit(ManagerClient& manager, AppId app, const std::string& submission,
            KillSwitch& kill_switch) {
  for (Outage outage(manager);; std::this_thread::sleep_for(Outage::kRetryEvery)) {
    try {
      kill_switch.guard(
          [&] { manager.call("PUT", "/heddle/v1/apps/" + to_string(app), submission); });
      return outage.end();
    } catch (const Refusal& refusal) {
      if (!may_pass(refusal)) throw;
      outage.on_failure(refusal.what());
    }
  }
}

int run(const Arguments& args) {
  if (args.command.empty() || args.command.front().empty())
    throw Refusal(
        "There is no command to run. Give it after \"--\", as in: heddle run -- echo hello");
  if (args.max_per_node.value_or(1) < 1) throw Refusal("--max-per-node must be at least 1.");
  const std::string submission = submission_of(args);
  ManagerClient manager(args.common);
  const AppId app = new_id(manager);
  KillSwitch kill_switch(manager, app);
  std::signal(SIGPIPE, SIG_IGN);
  int status = 0;
  try {
    submit(manager, app, submission, kill_switch);
    if (args.detach) {
      print(to_string(app) + '\n');
    } else {
      status = attach(manager, app, args.count);
    }
  } catch (const std::system_error& error) {
    kill_switch.pull("`heddle run` could not pass its output on.");
    if (error.code() != std::errc::broken_pipe) throw;
    status = kBrokenPipe;
  } catch (const Refusal&) {
    if (!kill_switch.exit_status()) throw;
  }
  return kill_switch.exit_status().value_or(status);
}

}  // namespace

Command run_command() {
  const auto args = std::make_shared<Arguments>();
  return {
      .name = "run",
      .help = "Run a command in containers, print its output and exit with its status",
      .examples = {"heddle run -- echo hello",
                   "heddle run --count 4 --memory 2g --file work.py -- python3 work.py",
                   "heddle run --detach --supervise -- python3 -m http.server"},
      .options =
          {option("--queue", "QUEUE", args->queue,
                  "Where to run (default: by the placement rules)"),
           size_option("--memory", args->memory_mb,
                       "For each container (default: 1g, or the most allowed if that is less)"),
           option("--vcores", "N", args->vcores, "For each container (default: 1)"),
           assignment_option("--resource", "NAME=AMOUNT", args->resources,
                             "Another resource for each container, such as yarn.io/gpu=1"),
           option("--count", "N", args->count,
                  "How many containers; each finds its number in HEDDLE_TASK_INDEX"),
           option("--max-per-node", "N", args->max_per_node,
                  "Run at most this many of them on a node at once"),
           option("--file", "PATH", args->files, "A file or folder to put in the working folder"),
           assignment_option("--env", "NAME=VALUE", args->environment, "Set a variable"),
           option("--name", "NAME", args->name, "The application's name (default: the program's)"),
           option("--label", "LABEL", args->label, "Run on the nodes with this label"),
           option("--priority", "N", args->priority, "Within the queue; higher goes first"),
           flag("--supervise", args->supervise, "Run a container again whenever it fails"),
           flag("--detach", args->detach, "Print the application's id and return at once"),
           args->common.conf_option()},
      .trailing = &args->command,
      .run = [args] { return run(*args); }};
}

}  // namespace heddle::cli
