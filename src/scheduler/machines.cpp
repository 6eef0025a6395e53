#include "scheduler/machines.hpp"

#include "scheduler/app.hpp"

namespace heddle::scheduler {
namespace {

constexpr Duration kLaneLingers{10'000};

// What a node adds to its partition's total.
const Resources& contribution(const Node& node) { return node.open ? node.total : node.used; }

}  // namespace

Machines::Machines() { add_partition("", true); }

Partition& Machines::add_partition(std::string name, bool exclusive) {
  return partitions_.emplace_back(Partition{.name = std::move(name), .exclusive = exclusive});
}

Partition* Machines::find_partition(const std::string& name) {
  const auto found = std::ranges::find_if(
      partitions_, [&](const Partition& each) { return each.declared && each.name == name; });
  return found == partitions_.end() ? nullptr : &*found;
}

void Machines::enrol(Node& node) {
  node.index = nodes_.size();
  nodes_.push_back(&node);
}

void Machines::join(Node& node, const NodeSpec& spec, Partition& partition) {
  node.total = spec.total;
  node.places = {place(spec.address), place(spec.host), place(spec.rack)};
  for (const PlaceRef& place : node.places) place->nodes.push_back(node.index);
  node.partition = &partition;
  partition.nodes.insert(node.index);
  largest_node_ = max_each(largest_node_, spec.total);
}

void Machines::leave(Node& node) {
  for (const PlaceRef& place : node.places) std::erase(place->nodes, node.index);
  node.places = {};
  node.partition->nodes.erase(node.index);
  node.partition = nullptr;
}

void Machines::move(Node& node, Partition& partition) {
  node.partition->nodes.erase(node.index);
  node.partition->total -= contribution(node);
  node.partition = &partition;
  partition.nodes.insert(node.index);
  partition.total += contribution(node);
  totals_changed = true;
}

void Machines::set_open(Node& node, bool open) {
  node.partition->total -= contribution(node);
  node.open = open;
  node.partition->total += contribution(node);
  largest_node_ = max_each(largest_node_, node.total);
  totals_changed = true;
  update_room(node);
}

void Machines::use(Node& node, const Resources& change) {
  node.used += change;
  if (!node.open) {
    node.partition->total += change;
    totals_changed = true;
  }
  update_room(node);
}

void Machines::update_room(Node& node) {
  if (!node.open || node.silent) return set_room(node, {});
  Resources room = node.total - node.used;
  for (const Hold* hold : node.holds) room -= hold->size;
  set_room(node, max_each(room, {}));
}

void Machines::set_room(Node& node, const Resources& room) {
  const Resources before = std::exchange(node.room, room);
  const Partition& partition = *node.partition;
  if (!room.fits_in(before)) roomier_nodes.push_back(&node);
  if (partition.widest_shape.fits_in(room) && partition.widest_shape.fits_in(before)) return;
  for (const auto& lane : partition.lanes) {
    const bool fits = lane->shape.fits_in(room);
    if (fits == lane->shape.fits_in(before)) continue;
    if (!fits) {
      lane->fits.erase(node.index);
      continue;
    }
    lane->fits.insert(node.index);
    if (!lane->barred.empty()) widened_lanes.push_back(lane.get());
  }
}

PlaceRef Machines::place(absl::string_view name) {
  std::weak_ptr<Place>& known = places_[name];
  if (PlaceRef place = known.lock()) return place;
  PlaceRef place(new Place{.name = std::string(name)}, [this](Place* unused) {
    places_.erase(unused->name);
    delete unused;
  });
  known = place;
  return place;
}

Place* Machines::find_place(absl::string_view name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? nullptr : found->second.lock().get();
}

Lane& Machines::lane(Partition& partition, const Resources& shape, Time now) {
  Lane*& lane = partition.lane_by_shape[shape];
  if (lane == nullptr) {
    lane = partition.lanes.emplace_back(std::make_unique<Lane>()).get();
    lane->shape = shape;
    lane->partition = &partition;
    partition.widest_shape = max_each(partition.widest_shape, shape);
    for (auto index = partition.nodes.next(0); index; index = partition.nodes.next(*index + 1)) {
      if (shape.fits_in(node(*index).room)) lane->fits.insert(*index);
    }
  }
  lane->last_used = now;
  return *lane;
}

void Machines::drop_idle_lanes(Time now) {
  for (Partition& partition : partitions_) {
    partition.widest_shape = {};
    std::erase_if(partition.lanes, [&](const auto& lane) {
      const bool idle = lane->seats == 0 && now - lane->last_used > kLaneLingers;
      if (idle) {
        std::erase(widened_lanes, lane.get());
        partition.lane_by_shape.erase(lane->shape);
      } else {
        partition.widest_shape = max_each(partition.widest_shape, lane->shape);
      }
      return idle;
    });
  }
}

}  // namespace heddle::scheduler
