#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "base/nearest.hpp"
#include "config/queue_settings.hpp"
#include "config/text.hpp"

namespace heddle::config {
namespace {

using Rule = scheduler::PlacementRule;

// u:NAME:QUEUE and g:NAME:QUEUE, or NAME:QUEUE for applications.
Rule parse_legacy_rule(const std::string& text, bool by_application) {
  std::vector<std::string> parts = split(text, ":");
  if (by_application) parts.insert(parts.begin(), "");
  if (parts.size() != 3 || !(by_application || parts[0] == "u" || parts[0] == "g")) {
    throw Refusal(by_application ? "It is not of the form NAME:QUEUE."
                                 : "It is not of the form u:USER:QUEUE or g:GROUP:QUEUE.");
  }
  using enum Rule::Subject;
  return {.subject = by_application        ? application
                     : parts[0] == "g"     ? group
                     : parts[1] == "%user" ? everyone
                                           : user,
          .matches = parts[1],
          .target = parts[2],
          .fallback = Rule::Fallback::place_default};
}

class JsonRule {
 public:
  explicit JsonRule(const boost::json::value& value) : fields_(value.if_object()) {
    if (!fields_) throw Refusal("It is not an object.");
  }

  Rule parse() const {
    Rule rule{.matches = required("matches")};
    rule.subject = static_cast<Rule::Subject>(1 + choice("type", {"user", "group", "application"}));
    if (rule.matches == "*" && rule.subject == Rule::Subject::group)
      throw Refusal("A group cannot be *.");
    if (rule.matches == "*" && rule.subject == Rule::Subject::user)
      rule.subject = Rule::Subject::everyone;
    if (text("fallbackResult")) {
      rule.fallback =
          static_cast<Rule::Fallback>(choice("fallbackResult", {"skip", "placeDefault", "reject"}));
    }
    if (const auto* create = fields_->if_contains("create"); create && !create->is_null()) {
      rule.create =
          create->is_bool() ? create->get_bool() : choice("create", {"false", "true"}) == 1;
    }
    read_policy(rule);
    return rule;
  }

  // A warning about a field that no rule has, if there is one.
  std::optional<std::string> stray_field() const {
    const std::vector<std::string> known{"type",           "matches", "policy", "parentQueue",
                                         "fallbackResult", "create",  "value",  "customPlacement"};
    for (const auto& field : *fields_) {
      const std::string key(field.key());
      if (std::ranges::count(known, key) > 0) continue;
      return fmt::format("Its field {} has no effect.{}", key, suggestion(key, known));
    }
    return std::nullopt;
  }

 private:
  void read_policy(Rule& rule) const {
    static const std::map<std::string, std::string> beneath_parent{
        {"user", "%user"},
        {"applicationName", "%application"},
        {"primaryGroup", "%primary_group"},
        {"secondaryGroup", "%secondary_group"},
        {"primaryGroupUser", "%primary_group.%user"},
        {"secondaryGroupUser", "%secondary_group.%user"}};
    std::vector<std::string> names{"specified", "reject", "defaultQueue", "setDefaultQueue",
                                   "custom"};
    for (const auto& [name, target] : beneath_parent) names.push_back(name);

    const std::string policy = names[choice("policy", names)];
    if (policy == "specified") {
      rule.target = "%specified";
    } else if (policy == "reject") {
      rule.action = Rule::Action::reject;
    } else if (policy == "defaultQueue") {
      rule.target = "%default";
      rule.create = false;
    } else if (policy == "setDefaultQueue") {
      rule.action = Rule::Action::set_default;
      rule.target = required("value");
    } else if (policy == "custom") {
      rule.target = required("customPlacement");
    } else {
      const auto parent = text("parentQueue");
      rule.target = (parent ? *parent + "." : "") + beneath_parent.at(policy);
    }
  }

  std::optional<std::string> text(const char* key) const {
    const auto* value = fields_->if_contains(key);
    if (!value || value->is_null()) return std::nullopt;
    if (!value->is_string()) throw Refusal(fmt::format("Its {} is not a string.", key));
    if (value->get_string().empty()) return std::nullopt;
    return std::string(value->get_string());
  }

  std::string required(const char* key) const {
    if (auto value = text(key)) return *value;
    throw Refusal(fmt::format("It has no {}.", key));
  }

  size_t choice(const char* key, const std::vector<std::string>& names) const {
    const std::string value = required(key);
    const auto found = std::ranges::find(names, value);
    if (found != names.end()) return found - names.begin();
    throw Refusal(fmt::format("Its {} {} is not one of: {}.{}", key, value, fmt::join(names, ", "),
                              suggestion(value, names)));
  }

  const boost::json::object* fields_;
};

class RuleReader {
 public:
  RuleReader(scheduler::SchedulerSpec& spec, const scheduler::QueueFinder& find, Findings& findings)
      : spec_(spec), find_(find), findings_(findings) {}

  void read_legacy(const Setting& setting, bool by_application) {
    for (const std::string& text : setting.list()) {
      add(setting, text, [&] { return parse_legacy_rule(text, by_application); });
    }
  }

  void read_json(const Setting& setting, std::string_view text) {
    boost::json::error_code error;
    const boost::json::value document = boost::json::parse(text, error);
    if (error) throw setting.refusal(fmt::format("is not valid JSON: {}.", error.message()));
    const auto* rules = document.is_object() ? document.get_object().if_contains("rules") : nullptr;
    if (!rules || !rules->is_array())
      throw setting.refusal("is not of the form {\"rules\": [...]}.");
    int number = 0;
    for (const boost::json::value& value : rules->get_array()) {
      const std::string name = std::to_string(++number);
      add(setting, name, [&] {
        const JsonRule rule(value);
        if (const auto remark = rule.stray_field()) {
          findings_.warn(setting.say(fmt::format("has a doubtful rule, {}. {}", name, *remark)));
        }
        return rule.parse();
      });
    }
  }

 private:
  template <typename Parse>
  void add(const Setting& setting, const std::string& name, const Parse& parse) {
    // Each fault may search the whole tree for the nearest name.
    constexpr size_t kMaxFaults = 100;
    if (findings_.faults.size() > kMaxFaults) return;
    try {
      const Rule& rule = spec_.placement.rules.emplace_back(parse());
      if (rule.action == Rule::Action::place) scheduler::check_target(spec_, find_, rule.target);
    } catch (const Refusal& refusal) {
      findings_.fault(setting.say(fmt::format("has a bad rule, {}. {}", name, refusal.what())));
    }
  }

  scheduler::SchedulerSpec& spec_;
  const scheduler::QueueFinder& find_;
  Findings& findings_;
};

void read_workflow_priorities(const Configuration& configuration, const Setting& setting,
                              const scheduler::QueueFinder& find, scheduler::SchedulerSpec& spec) {
  const std::string prefix = configuration.get("yarn.workflow-id.tag-prefix", "workflowid:");
  for (const std::string& text : setting.list()) {
    const std::vector<std::string> parts = split(text, ":");
    if (parts.size() != 3)
      throw setting.refusal(fmt::format("holds {}, not id:queue:priority.", text));
    const std::vector<int> queues = find(parts[1]);
    const Setting priority{setting.name + ": priority", parts[2], setting.origin};
    spec.workflow_priorities.push_back(
        {.tag = lower(prefix + parts[0]),
         .queue = queues.size() == 1 ? spec.queues[queues[0]].path : parts[1],
         .priority = static_cast<int32_t>(priority.integer(INT32_MIN, INT32_MAX))});
  }
}

}  // namespace

void read_placement_rules(const Configuration& configuration, Scope& global,
                          const scheduler::QueueFinder& find, scheduler::SchedulerSpec& spec) {
  RuleReader reader(spec, find, global.findings());
  global.read_flag("queue-mappings-override.enable", spec.placement.override_requested);
  bool is_json = false;
  global.read("mapping-rule-format",
              [&](const Setting& setting) { is_json = setting.choice({"legacy", "json"}) == 1; });
  if (!is_json) {
    global.read("queue-mappings",
                [&](const Setting& setting) { reader.read_legacy(setting, false); });
    global.findings().attempt([&] {
      const auto setting = configuration.find("yarn.scheduler.queue-placement-rules.app-name");
      if (setting) reader.read_legacy(*setting, true);
    });
  } else if (global.find("mapping-rule-json")) {
    global.read("mapping-rule-json",
                [&](const Setting& setting) { reader.read_json(setting, setting.value); });
  } else {
    global.read("mapping-rule-json-file", [&](const Setting& setting) {
      reader.read_json(setting, read_text_file(setting.text()));
    });
  }

  const bool workflows_apply = global.flag("workflow-priority-mappings-override.enable");
  global.read("workflow-priority-mappings", [&](const Setting& setting) {
    read_workflow_priorities(configuration, setting, find, spec);
    if (workflows_apply) return;
    spec.workflow_priorities.clear();
    global.findings().warn(
        setting.say("has no effect without workflow-priority-mappings-override.enable."));
  });
}

}  // namespace heddle::config
