#include "cli/queue_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "config/scheduler_spec.hpp"
#include "config/text.hpp"

namespace heddle::cli {
namespace {

using config::Configuration;

struct Arguments {
  CommonOptions common;
  std::filesystem::path file;
  std::vector<std::string> cluster;
  bool json = false;
  std::filesystem::path diff_file;
  bool diff_mode = false;
  bool diff_running = false;
};

// Amounts stay text until the configuration has said what their units are.
using WrittenTotals = std::map<std::string, std::map<std::string, std::string>>;

WrittenTotals parse_cluster(const std::vector<std::string>& specs) {
  WrittenTotals totals;
  for (const std::string& spec : specs) {
    const auto refusal = [&](std::string_view complaint) {
      return Refusal(
          fmt::format("--cluster {} {}; write [PARTITION:]memory-mb=N,vcores=N[,RESOURCE=N]...",
                      spec, complaint));
    };
    const size_t colon = spec.find(':');
    const bool has_partition = colon < spec.find('=');
    const auto [partition, is_new] = totals.try_emplace(has_partition ? spec.substr(0, colon) : "");
    if (!is_new) throw refusal("repeats a partition");
    for (const std::string& pair : config::split(spec.substr(has_partition ? colon + 1 : 0), ",")) {
      const std::vector<std::string> sides = config::split(pair, "=");
      if (sides.size() != 2) throw refusal(fmt::format("holds \"{}\"", pair));
      if (!partition->second.emplace(sides[0] == "memory" ? "memory-mb" : sides[0], sides[1])
               .second) {
        throw refusal("repeats " + sides[0]);
      }
    }
    for (const std::string name : {"memory-mb", "vcores"}) {
      if (!partition->second.contains(name)) throw refusal("lacks " + name);
    }
  }
  return totals;
}

WrittenTotals as_written(const ClusterTotals& cluster) {
  WrittenTotals totals;
  for (const auto& [partition, amounts] : cluster) {
    for (const auto& [name, amount] : amounts) totals[partition][name] = std::to_string(amount);
  }
  return totals;
}

void declare_resources(Configuration& configuration, const WrittenTotals& totals) {
  constexpr auto kList = "yarn.resource-types";
  std::vector<std::string> names = configuration.get_list(kList);
  for (const auto& [partition, amounts] : totals) {
    for (const auto& [name, amount] : amounts) {
      if (!ResourceTypes().find(name) && std::ranges::count(names, name) == 0)
        names.push_back(name);
    }
  }
  configuration.set(kList, fmt::format("{}", fmt::join(names, ",")));
}

QueuePlan make_plan(Configuration configuration, const WrittenTotals& totals) {
  declare_resources(configuration, totals);
  auto [spec, warnings] = config::read_scheduler_spec(configuration);
  QueuePlan plan{.spec = std::move(spec), .warnings = configuration.warnings()};
  plan.warnings.insert(plan.warnings.end(), warnings.begin(), warnings.end());
  for (const auto& [partition, amounts] : totals) {
    Resources total;
    for (const auto& [name, amount] : amounts) {
      const size_t resource = plan.spec.types.find(name).value();
      total[resource] = config::parse_amount(amount, plan.spec.types, resource);
    }
    plan.sizes[partition] = scheduler::compute_sizes(plan.spec, partition, total, &plan.warnings);
  }
  return plan;
}

int plan(const Arguments& args, const RunningClusterSource& source) {
  if (!args.diff_file.empty() + args.diff_mode + args.diff_running > 1) {
    throw Refusal("Only one comparison can be made at a time.");
  }
  if (args.file.empty()) throw Refusal("FILE is empty.");
  const auto load = [&](const std::filesystem::path& file) {
    return Configuration::load(args.common.conf_dir(), args.common.defines(), file);
  };
  Configuration configuration = load(args.file);
  RunningCluster running;
  if (args.cluster.empty() || args.diff_running) running = source(args.common);
  const WrittenTotals totals =
      args.cluster.empty() ? as_written(running.totals) : parse_cluster(args.cluster);

  const QueuePlan planned = make_plan(configuration, totals);
  for (const std::string& warning : planned.warnings) fmt::print(stderr, "warning: {}\n", warning);

  const auto compare = [&](const QueuePlan& before, const QueuePlan& after) {
    return args.json ? difference_as_json(before, after) : difference_as_text(before, after);
  };
  std::string output;
  if (!args.diff_file.empty()) {
    output = compare(make_plan(load(args.diff_file), totals), planned);
  } else if (args.diff_running) {
    configuration.replace(config::kSchedulerPrefix, running.scheduler_properties,
                          "the running cluster");
    output = compare(make_plan(configuration, totals), planned);
  } else if (args.diff_mode) {
    configuration.set(fmt::format("{}legacy-queue-mode.enabled", config::kSchedulerPrefix),
                      planned.spec.legacy_mode ? "false" : "true");
    output = compare(planned, make_plan(configuration, totals));
  } else {
    output = args.json ? plan_as_json(planned) : plan_as_text(planned);
  }
  fmt::print("{}", output);
  return 0;
}

}  // namespace

Command queue_plan_command(const RunningClusterSource& source) {
  const auto args = std::make_shared<Arguments>();
  Option cluster =
      option("--cluster", "SPEC", args->cluster,
             "[PARTITION:]memory-mb=N,vcores=N[,RESOURCE=N]..., once for each partition");
  cluster.form = Option::Form::greedy;
  cluster.is_required = !source;
  Command command{
      .name = "plan",
      .help = "Show what each queue of a capacity-scheduler.xml would get",
      .examples =
          {"heddle queues plan capacity-scheduler.xml --cluster memory-mb=1024000,vcores=500",
           "heddle queues plan new.xml --diff old.xml --cluster memory-mb=64Gi,vcores=32 "
           "gpu:memory-mb=256Gi,vcores=64,yarn.io/gpu=8"},
      .options = {option("FILE", "", args->file, "A capacity-scheduler.xml").required(), cluster,
                  flag("--json", args->json, "Print JSON"),
                  option("--diff", "OLD_FILE", args->diff_file,
                         "Show only what changes from OLD_FILE to FILE"),
                  flag("--diff-mode", args->diff_mode,
                       "Show only what switching legacy-queue-mode would change"),
                  args->common.conf_option(), args->common.define_option()},
      .run = [args, source] { return plan(*args, source); }};
  if (source) {
    command.options.push_back(flag("--diff-running", args->diff_running,
                                   "Show only what FILE would change on the running cluster"));
  }
  return command;
}

}  // namespace heddle::cli
