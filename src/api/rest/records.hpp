#pragma once

#include <string_view>

#include "cluster/cluster.hpp"
#include "json/writer.hpp"

// The names and small objects that several answers share.
namespace heddle::api::rest {

// As YARN spells them.
std::string_view name_of(cluster::AppState state);
std::string_view name_of(cluster::Outcome outcome);
std::string_view name_of(cluster::NodeState state);
std::string_view name_of(scheduler::QueueState state);

// The address that the application's master gave for its page, while it runs or as it finished.
// Empty if there is none.
std::string own_page(const cluster::Application& app);

// Zero if the whole is.
double percent(double part, double whole);

// YARN's object for an amount of resources.
void write_resource(json::Writer& out, std::string_view name, const Resources& resources,
                    const ResourceTypes& types);
// Heddle's: {"memory-mb": 1024, "vcores": 1}
void write_amounts(json::Writer& out, std::string_view name, const Resources& resources,
                   const ResourceTypes& types);

}  // namespace heddle::api::rest
