#include "cluster/labels.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/refusal.hpp"
#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

void check_name(const std::string& label) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (!label.empty() && label.size() <= 255 && absl::ascii_isalnum(label[0]) &&
      std::ranges::all_of(label, allowed)) {
    return;
  }
  throw Refusal(absl::StrCat("\"", label,
                             "\" is not a label: use up to 255 letters, digits, - and _, ",
                             "beginning with a letter or a digit."));
}

}  // namespace

void Labels::check_enabled() const {
  if (cluster_.settings.labels_enabled) return;
  throw Refusal(Refusal::Kind::invalid_label, "Node labels are off (yarn.node-labels.enabled).");
}

void Labels::restore(LabelRecord record) {
  if (!cluster_.settings.labels_enabled) return;
  record_ = std::move(record);
  for (const auto& [name, exclusive] : record_.exclusive)
    cluster_.scheduler.add_label(name, exclusive);
}

void Labels::add(const std::vector<std::pair<std::string, bool>>& labels) {
  check_enabled();
  auto all = record_.exclusive;
  for (const auto& [name, exclusive] : labels) {
    check_name(name);
    if (all.emplace(name, exclusive).first->second == exclusive) continue;
    throw Refusal(
        absl::StrCat("Label ", name, " exists, and whether it is exclusive cannot be changed."));
  }
  record_.exclusive = std::move(all);
  for (const auto& [name, exclusive] : labels) cluster_.scheduler.add_label(name, exclusive);
  apply();
}

void Labels::remove(const std::vector<std::string>& labels) {
  check_enabled();
  for (const std::string& name : labels) cluster_.scheduler.check_label_unused(name);
  for (const std::string& name : labels) {
    if (record_.exclusive.erase(name) == 0) continue;
    std::erase_if(record_.assigned, [&](const auto& entry) { return entry.second == name; });
    cluster_.scheduler.remove_label(name);
  }
  apply();
}

void Labels::assign(const std::vector<std::pair<std::string, std::string>>& labels,
                    bool only_known_nodes) {
  check_enabled();
  if (cluster_.settings.nodes_label_themselves) {
    throw Refusal("Nodes report their own labels here (yarn.node-labels.configuration-type).");
  }
  for (const auto& [place, label] : labels) {
    cluster_.scheduler.partition(label);
    const scheduler::Place* known = cluster_.scheduler.machines().find_place(place);
    if (only_known_nodes && (known == nullptr || known->nodes.empty())) {
      throw Refusal(absl::StrCat("The cluster has no node ", place, "."));
    }
  }
  for (const auto& [place, label] : labels) {
    // A host's label replaces those of its nodes.
    record_.assigned.erase(record_.assigned.lower_bound(place + ":"),
                           record_.assigned.lower_bound(place + ";"));
    record_.assigned[place] = label;
  }
  apply();
}

scheduler::Partition& Labels::partition_of(const Node& node) const {
  std::string label;
  if (cluster_.settings.nodes_label_themselves) {
    label = node.own_label.value_or("");
  } else {
    auto found = record_.assigned.find(node.id);
    if (found == record_.assigned.end()) found = record_.assigned.find(node.host);
    if (found != record_.assigned.end()) label = found->second;
  }
  return cluster_.scheduler.partition(record_.exclusive.contains(label) ? label : "");
}

void Labels::apply() {
  for (Node& node : cluster_.nodes.all()) {
    if (node.is_member()) cluster_.scheduler.relabel(node, partition_of(node));
  }
  cluster_.effects.store_labels(record_);
}

}  // namespace heddle::cluster
