#include "cli/listing.hpp"

namespace heddle::cli {
namespace {

std::string as_table(const json::Value& nodes) {
  Rows rows{{"NODE", "STATE", "CONTAINERS", "USED", "TOTAL", "RACK", "LABEL", "HEALTH"}};
  for (const json::Value& node : nodes.children) {
    rows.push_back(
        {node["id"].text(), node["state"].text() + (node["silent"].boolean() ? " (silent)" : ""),
         node["containers"].text(), describe_amounts(node["used"]), describe_amounts(node["total"]),
         node["rack"].text(), node["label"].text(), node["health_report"].text()});
  }
  return aligned(std::move(rows));
}

}  // namespace

Command nodes_command() { return listing_command("nodes", "List the nodes", as_table); }

}  // namespace heddle::cli
