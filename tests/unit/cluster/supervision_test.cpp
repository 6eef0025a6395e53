#include <gmock/gmock.h>

#include "cluster/world.hpp"

namespace heddle::cluster {
namespace {

Job& host(World& world, Plan plan, int32_t tasks = 1) {
  return world.submit({.kind = Kind::hosted,
                       .who = {"ann"},
                       .queue = "a",
                       .tasks = tasks,
                       .plan = std::move(plan)});
}

class Supervised : public testing::Test {
 protected:
  int runs() { return world.task_runs[{job.id, 0}]; }
  Machine& machine() {
    return *std::ranges::find(world.machines, job.app().tasks[0].launch->node, &Machine::id);
  }
  void preempt() {
    world->containers.stop(*world->containers.find_live(job.task(0)), exit_status::kPreempted, "");
    world.settle();
  }
  Job& start() {
    world.add_nodes(2);
    return world.hosted("a", 1, /*supervise=*/true);
  }

  World world{kOneQueue, {.node_expiry = 100s}};
  Job& job = start();
};

TEST_F(Supervised, WaitsForTheReportOfItsEndAcrossARestart) {
  Machine& old = machine();
  old.up = false;
  preempt();
  world.pass(10s);
  world.restart();
  world.pass(10s);
  EXPECT_EQ(job.why(), "stopping");
  EXPECT_EQ(runs(), 1);
  old.up = true;
  world.pass(4s);
  EXPECT_EQ(runs(), 2);
}

TEST_F(Supervised, OutwaitsTheLeaseOfALostNode) {
  machine().up = false;
  world.pass(101s);
  EXPECT_EQ(runs(), 1);
  world.pass(2s);
  EXPECT_EQ(runs(), 2);
}

TEST_F(Supervised, OutwaitsTheLeaseOfACopyThatItsNodeHasLostSightOf) {
  machine().containers.clear();
  world.join(machine());
  world.pass(101s);
  EXPECT_EQ(runs(), 1);
  world.pass(2s);
  EXPECT_EQ(runs(), 2);
}

TEST_F(Supervised, FollowsAFailedLaunchOnlyOnceItsNodeHasCalledItOff) {
  for (Machine& each : world.machines) each.up = false;
  Job& late = world.hosted("a", 1, /*supervise=*/true);
  world.pass(20s);
  EXPECT_EQ(late.why(), "stopping");
  for (Machine& each : world.machines) each.up = true;
  world.pass(4s);
  EXPECT_EQ(late.app().tasks[0].state, Task::State::running);
}

TEST_F(Supervised, DoesNotRunAgainIfItSucceededAheadOfTheOrderToStop) {
  preempt();
  world.exit(job.task(0), 0);
  EXPECT_EQ(job.app().outcome, Outcome::succeeded);
}

TEST_F(Supervised, AvoidsANodeOfTwoFailuresUntilNoOtherIsLeft) {
  Machine& bad = machine();
  Machine& full = world.machines[&bad == &world.machines[0] ? 1 : 0];
  world.unmanaged("a", "bob").ask_at(full.registration.host, full.registration.rack, false, gb(8));
  for (int failure = 0; failure < 2; ++failure) {
    world.exit(job.task(0), 1);
    world.pass(5s);
  }
  world.restart();
  world.pass(5s);
  EXPECT_EQ(runs(), 2);
  EXPECT_EQ(job.why(), "avoiding_nodes");
  full.up = false;
  world.pass(5s);
  EXPECT_EQ(runs(), 3);
}

TEST(PerNodeCap, HoldsAcrossARestartAndLiftsWithEachEnd) {
  World world(kOneQueue);
  world.add_nodes(3);
  Job& job = host(world, {.size = gb(1), .max_per_node = 2}, 8);
  world.restart();
  world.pass(2s);
  EXPECT_EQ(job.used_gb(), 6);
  EXPECT_EQ(job.why(), "per_node_cap");
  world.exit(job.task(0), 0);
  EXPECT_EQ(job.app().tasks[6].launch->node, job.app().tasks[0].launch->node);
  EXPECT_EQ(job.app().tasks[7].state, Task::State::waiting);
}

TEST(PerNodeCap, PreemptsOnlyForWhatItMayPlace) {
  World world(kHalves + kNoUserLimit + kPreemption);
  world.add_nodes(2);
  Job& borrower = world.unmanaged("b").ask(16);
  Job& job = host(world, {.size = gb(1), .max_per_node = 1}, 8);
  world.pass(120s);
  EXPECT_EQ(job.used_gb(), 2);
  EXPECT_EQ(borrower.preempted(), 2);
}

TEST(Leaders, LeaveRoomForTheirFollowersAndTakeThemAlongAfterARestart) {
  World world(kOneQueue + Properties{{"maximum-am-resource-percent", "0.25"}});
  world.add_nodes(1);
  Job& leader = host(world, {.size = gb(2), .leads = true});
  Job& next = host(world, {.size = gb(2), .leads = true});
  EXPECT_EQ(next.why(), "master_limit");
  Job& follower = world.submit(
      {.who = {"ann"}, .tags = {Leaders::tag_for(leader.id)}, .plan = {.size = gb(1)}});
  EXPECT_EQ(follower.ask(3).used_gb(), 4);

  world.restart();
  world.pass(2s);
  EXPECT_EQ(world->leaders.queued(), 1);
  world.exit(leader.task(0), 1);
  EXPECT_EQ(follower.app().state, AppState::killed);
  EXPECT_EQ(next.app().state, AppState::running);
  EXPECT_EQ(world->leaders.queued(), 0);
}

}  // namespace
}  // namespace heddle::cluster
