#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/run.hpp"

namespace heddle::cluster {

class Cluster;

struct TaskOrder {
  FrameworkTask task;
  std::string node;
  std::string fault;  // Why it cannot run, if the door knows already.
};

// A framework's answer to offers. Without tasks, it declines them.
struct Answer {
  std::vector<int64_t> offers;
  std::vector<TaskOrder> tasks;
  Duration refusal{5000};    // For how long it does not want what it leaves.
  bool may_be_late = false;  // A rescinded offer counts, if its room is still free.
};

// Makes offers to frameworks, and takes them back.
//
// A framework has a standing ask for whatever is free, which is served in its queue's turn but
// never holds a node or preempts. It also has an ask like any other, for room of its usual task's
// size, from a sign of need (subscribing, reviving, filling an offer) until it passes an offer up.
class Offers {
 public:
  explicit Offers(Cluster& cluster) : cluster_(cluster) {}

  void answer(Run& run, Answer answer);
  void revive(Run& run);
  void suppress(Run& run);
  // Its next task is of this size.
  void request(Run& run, const Resources& size);
  // Takes back its offers, filters and asks, without a word.
  void withdraw(Run& run);

  // The node's disk and ports that neither a task nor an offer has.
  static Extras free_extras(const Node& node);

  scheduler::Allocation& on_grant(const scheduler::Allocation& grant);
  // `why` completes "it was rescinded because".
  void rescind(Offer& offer, const char* why);
  void rescind_all(Node& node, const char* why);
  // Lifts the filters that the node has outgrown.
  void on_room(Node& node);
  // Ends leases and filters. Returns when the next one ends.
  Time expire(Run& run);
  // Rescinds offers that keep other work waiting, and says whether there were any.
  bool give_way();
  Time next_wake() const;

 private:
  // Where tasks may go, and how much they may take.
  struct Budget {
    Node* node = nullptr;
    scheduler::AppAccount* account = nullptr;
    Resources size;
    Extras extras;
    std::string stale;  // Why there is no budget, or none for a task that does not fit.
  };

  void decline(Run& run, Offer& offer, Duration refusal);
  void accept(Run& run, Answer answer);
  Budget budget_for(Run& run, const Answer& answer);
  std::optional<TaskUpdate> objection(Run& run, const TaskOrder& order, const Budget& budget) const;
  void release(Offer& offer);
  void set_need(Run& run, int64_t count);
  void set_standing_ask(Run& run);
  // Withdraws the standing ask for a while.
  void step_aside(Run& run, Duration time);
  void add_filter(Run& run, Node& node, const Resources& room, Duration time);
  void lift_filter(Run& run, Node& node);
  void lift_filters(Run& run);

  Cluster& cluster_;
  int64_t made_ = 0;
  size_t outstanding_ = 0;
  Time next_look_;
};

}  // namespace heddle::cluster
