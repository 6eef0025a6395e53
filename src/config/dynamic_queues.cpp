#include <fmt/format.h>

#include "config/queue_settings.hpp"
#include "config/queue_sizes.hpp"
#include "config/scheduler_spec.hpp"
#include "config/text.hpp"

namespace heddle::config {

using scheduler::AutoCreation;
using scheduler::QueueSpec;

namespace {

void check_against_parent(const scheduler::SchedulerSpec& spec, const QueueSpec& parent,
                          const WrittenSizes& sizes, Findings& findings) {
  for (const auto& [label, size] : sizes.by_partition) {
    if (!size.minimum_setting) continue;
    const auto claim = parent.capacities.find(label);
    const bool has_claim = claim != parent.capacities.end();
    const bool has_partition =
        parent.all_labels ? has_claim || label.empty() || parent.parent < 0 : parent.may_use(label);
    if (!has_partition) {
      findings.fault(size.minimum_setting->say(
          fmt::format("is for a partition in which {} has no capacity.", parent.path)));
    } else if (spec.legacy_mode && size.is_bracketed && has_claim &&
               claim->second.minimum.memory().kind != scheduler::Portion::Kind::absolute) {
      findings.fault(size.minimum_setting->say(fmt::format(
          "is absolute, so in legacy queue mode the capacity of {} must be too.", parent.path)));
    }
  }
}

}  // namespace

QueueSpec DynamicQueues::make(const scheduler::SchedulerSpec& spec, int parent,
                              const std::string& name, bool leaf, Findings& findings) const {
  const QueueSpec& above = spec.queues[parent];
  const bool flexible = above.auto_creation == AutoCreation::flexible;
  QueueSpec queue{.name = name,
                  .path = above.path + "." + name,
                  .parent = parent,
                  .leaf = leaf,
                  .dynamic = true,
                  .auto_creation = leaf ? AutoCreation::none : AutoCreation::flexible};
  if (above.auto_creation == AutoCreation::none || (!flexible && !leaf)) {
    findings.fault(fmt::format("{} does not create such queues.", above.path));
  }

  // In the order of precedence.
  Scope scope(findings);
  const auto add = [&](std::string_view path, std::string_view part) {
    const std::string prefix = fmt::format("{}{}.{}", kSchedulerPrefix, path, part);
    for (auto at = settings.lower_bound(prefix);
         at != settings.end() && at->first.starts_with(prefix); ++at) {
      scope.add(at->second, prefix.size());
    }
  };
  add(queue.path, "");
  QueueDefaults own_defaults = defaults;
  std::optional<scheduler::Portion> if_unset;
  if (flexible) {
    for (const char* kind : {leaf ? "leaf-template" : "parent-template", "template"}) {
      const std::string part = fmt::format("auto-queue-creation-v2.{}.", kind);
      std::vector<std::string> names = split(above.path, ".");
      for (size_t exact = names.size(); exact > 0; names[--exact] = "*") {
        add(fmt::format("{}", fmt::join(names, ".")), part);
      }
    }
    own_defaults.user_limit_factor = -1;
    own_defaults.master_fraction = 1;
    if_unset = scheduler::Portion::weight(1);
    queue.expires = scope.flag("auto-queue-creation-v2.queue-auto-removal.enable", true) && expire;
  } else {
    add(above.path, "leaf-queue-template.");
    queue.max_applications = INT32_MAX;  // YARN counts no applications in these.
    if_unset = scheduler::Portion::percent(0);
  }

  read_queue_settings(scope, spec, own_defaults, queue);
  const WrittenSizes sizes = read_sizes(scope, spec, queue, if_unset);
  if (!flexible) check_against_parent(spec, above, sizes, findings);
  return queue;
}

}  // namespace heddle::config
