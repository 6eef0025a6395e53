#include "cluster/random_queues.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace heddle::cluster {
namespace {

using absl::StrCat;

enum class Syntax { percent, weight, absolute, vector };

class Builder {
 public:
  Builder(uint64_t shape, Dice& dice, bool limited)
      : shape_(shape),
        dice_(dice),
        limited_(limited),
        legacy_(dice.percent(50)),
        absolute_(limited && legacy_ && dice.percent(25)) {
    set("legacy-queue-mode.enabled", legacy_ ? "true" : "false");
    add_children("root", 0, 32);
  }

  void set(const std::string& name, const std::string& value) { made.properties[name] = value; }
  void maybe(const std::string& name, std::initializer_list<const char*> values, int chance = 30) {
    if (dice_.percent(chance)) set(name, dice_.one_of(values));
  }

  RandomQueues made;

 private:
  Syntax choose_syntax(bool creates_children) {
    if (absolute_) return Syntax::absolute;
    if (creates_children && legacy_) return Syntax::weight;
    if (legacy_ || !limited_) return dice_.one_of({Syntax::percent, Syntax::weight});
    return dice_.one_of({Syntax::percent, Syntax::weight, Syntax::absolute, Syntax::vector});
  }

  void set_size(const std::string& prefix, Syntax syntax, int percent, int64_t gigabytes) {
    const std::string amounts =
        StrCat("[memory=", gigabytes * kGb, ",vcores=", gigabytes, ",yarn.io/gpu=");
    set(prefix + "capacity",
        syntax == Syntax::percent  ? StrCat(percent)
        : syntax == Syntax::weight ? StrCat(percent, "w")
        : syntax == Syntax::absolute
            ? amounts + "0]"
            : StrCat("[memory=", percent, "%,vcores=", percent, "w,yarn.io/gpu=1]"));
    if (!limited_ || absolute_ || dice_.percent(55)) return;
    set(prefix + "maximum-capacity",
        syntax == Syntax::absolute ? amounts + "2]" : StrCat(dice_.between(percent, 100)));
  }

  void add_children(const std::string& parent, int depth, int64_t gigabytes) {
    const int count = shape_.between(2, 3);
    const bool creates = shape_.percent(25) && limited_ && !absolute_;
    if (creates) {
      set(parent + ".auto-queue-creation-v2.enabled", "true");
      made.leaves.insert(made.leaves.end(), {parent + ".new", parent + ".newer.inner"});
    }
    if (limited_) maybe(parent + ".ordering-policy", {"priority-utilization"}, depth == 0 ? 30 : 0);
    const Syntax syntax = choose_syntax(creates);
    std::vector<std::string> names;
    int left = 100;
    for (int i = 0; i < count; ++i) {
      const std::string path = StrCat(parent, ".", names.emplace_back(StrCat("q", depth, i)));
      const int kind = shape_.between(0, 9);
      const bool is_parent = depth < 2 && kind < 3;
      const int least = is_parent || kind == 3 || dice_.percent(85) ? 5 : 0;
      const int percent = i + 1 == count ? left : dice_.between(least, left * 2 / 3);
      left -= percent;
      const int64_t share = std::max<int64_t>(gigabytes / count, 1);
      for (const char* label : {"", "accessible-node-labels.x.", "accessible-node-labels.y."}) {
        set_size(StrCat(path, ".", label), syntax, percent, share);
      }
      if (limited_) add_shared_settings(path);
      if (is_parent) {
        add_children(path, depth + 1, share);
      } else if (kind == 3 && limited_ && !absolute_) {
        set(path + ".auto-create-child-queue.enabled", "true");
        set(path + ".leaf-queue-template.capacity", "60");
        made.leaves.insert(made.leaves.end(), {path + ".ann", path + ".bob"});
      } else {
        add_leaf(path);
      }
    }
    set(parent + ".queues", absl::StrJoin(names, ","));
  }

  void add_shared_settings(const std::string& path) {
    maybe(path + ".priority", {"1", "2"});
    maybe(path + ".max-parallel-apps", {"1", "3"}, 10);
    maybe(path + ".disable_preemption", {"true"}, 10);
  }

  void add_leaf(const std::string& path) {
    made.leaves.push_back(path);
    maybe(path + ".ordering-policy", {"fair"});
    if (!limited_) return set(path + ".user-limit-factor", "-1");
    maybe(path + ".ordering-policy.fair.enable-size-based-weight", {"true"}, 10);
    maybe(path + ".user-limit-factor", {"-1", "0.5", "2", "10"}, 80);
    maybe(path + ".minimum-user-limit-percent", {"10", "25", "50"}, 50);
    maybe(path + ".user-settings.ann.weight", {"0.5", "1"});
    maybe(path + ".maximum-am-resource-percent", {"0.1", "0.5"});
    maybe(path + ".default-node-label-expression", {"x", "y"}, 8);
    maybe(path + ".maximum-application-lifetime", {"20"}, 5);
    maybe(path + ".state", {"STOPPED"}, 3);
  }

  Dice shape_;
  Dice& dice_;
  bool limited_;
  bool legacy_;
  bool absolute_;
};

}  // namespace

RandomQueues any_queues(uint64_t shape, Dice& dice) {
  Builder builder(shape, dice, /*limited=*/true);
  builder.set("yarn.resource-types", "yarn.io/gpu");
  builder.set("yarn.cluster.max-application-priority", "3");
  builder.set("auto-queue-creation-v2.queue-expiration-time", "3");
  builder.set("yarn.resourcemanager.scheduler.monitor.policies",
              "yarn.ProportionalCapacityPreemptionPolicy,yarn.AutoCreatedQueueDeletionPolicy");
  builder.maybe(kDominant.begin()->first, {kDominant.begin()->second.c_str()}, 50);
  builder.maybe(kPreemption.begin()->first, {"true"}, 70);
  builder.maybe(kPreemptionPrefix + "monitoring_interval", {"300", "1000"}, 90);
  builder.maybe(kPreemptionPrefix + "max_wait_before_kill", {"0", "500", "2000"}, 90);
  builder.maybe(kPreemptionPrefix + "observe_only", {"true"}, 5);
  builder.maybe(kPreemptionPrefix + "intra-queue-preemption.enabled", {"true"}, 50);
  builder.maybe(kPreemptionPrefix + "intra-queue-preemption.preemption-order-policy",
                {"priority_first"});
  builder.maybe("user.max-parallel-apps", {"2", "4"}, 10);
  builder.maybe("node-locality-delay", {"-1", "2"});
  return builder.made;
}

RandomQueues unlimited_queues(Dice& dice) {
  return Builder(dice.between(0, 1 << 30), dice, /*limited=*/false).made;
}

}  // namespace heddle::cluster
