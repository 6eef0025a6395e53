#include <gmock/gmock.h>

#include "cluster/world.hpp"

namespace heddle::cluster {
namespace {

using testing::Contains;
using testing::HasSubstr;

const Properties kContested = kHalves + kNoUserLimit + kPreemption;
const Properties kWithinQueue =
    kOneQueue + kPreemption +
    Properties{{kPreemptionPrefix + "intra-queue-preemption.enabled", "true"},
               {"yarn.cluster.max-application-priority", "5"}};

TEST(Preemption, TakesFourVictimsOnOneNodeForALargeAsk) {
  World world(kContested);
  world.add_nodes(4);
  Job& hog = world.unmanaged("a").ask(100);
  Job& starved = world.unmanaged("b").ask(1, gb(4));
  world.pass(60s);
  EXPECT_EQ(hog.preempted(), 4);
  ASSERT_EQ(starved.hosts.size(), 1);
  EXPECT_EQ(hog.count_on(starved.hosts.begin()->second), 4);
  for (const auto& [id, status] : hog.exits) EXPECT_EQ(status, exit_status::kPreempted);
}

TEST(Preemption, TakesNobodyForAnAskThatFitsNowhere) {
  World world(kContested);
  world.add_nodes(4);
  world.add_nodes(1, gb(16, 16));
  Job& hog = world.unmanaged("a").ask(100);
  world.machines[4].up = false;
  world->nodes.leave(world->nodes.at(4), NodeState::lost);
  Job& starved = world.unmanaged("b").ask(1, gb(12));
  world.pass(60s);
  EXPECT_EQ(hog.preempted(), 0);
  EXPECT_EQ(starved.why(), "no_node_large_enough");
}

TEST(Preemption, StopsAtTheGuaranteeAndSparesMasters) {
  World world(kContested);
  world.add_nodes(2);
  for (int i = 0; i < 4; ++i) world.managed("a").ask(3);
  Job& starved = world.unmanaged("b").ask(100);
  world.pass(60s);
  EXPECT_EQ(starved.used_gb(), 8);
  for (const Job& job : world.jobs) EXPECT_EQ(job.app().attempts.size(), 1);
}

TEST(Preemption, TakesAMasterLastAndDoesNotHoldItAgainstTheApplication) {
  World world(kContested);
  world.add_nodes(1);
  world.managed("a", "ann", {.size = gb(4)});
  Job& newest = world.managed("a", "bob", {.size = gb(4), .max_attempts = 1});
  Job& starved = world.unmanaged("b").ask(1, gb(4));
  world.pass(60s);
  EXPECT_EQ(starved.used_gb(), 4);
  EXPECT_EQ(newest.app().state, AppState::accepted);
  EXPECT_THAT(newest.diagnostics(), HasSubstr("was preempted"));
}

class Warned : public testing::Test {
 protected:
  void SetUp() override {
    world.add_nodes(1);
    hog = &world.unmanaged("a").ask(8);
    world.pass(3s);
    starved = &world.unmanaged("b").ask(1, gb(3));
    ASSERT_EQ(hog->app().run->doomed.size(), 3);
    ASSERT_EQ(starved->why(), "preempting");
  }

  World world{kContested};
  Job* hog = nullptr;
  Job* starved = nullptr;
};

TEST_F(Warned, MastersHaveTheWholeGracePeriod) {
  world.pass(15s - 1ms);
  EXPECT_EQ(hog->preempted(), 0);
  world.pass(1ms);
  EXPECT_EQ(hog->preempted(), 3);
  EXPECT_EQ(starved->used_gb(), 3);
}

TEST_F(Warned, OtherContainersThatEndCountTowardsTheRoom) {
  hog->release(2);
  world.pass(20s);
  EXPECT_EQ(hog->preempted(), 1);
  EXPECT_EQ(starved->used_gb(), 3);
}

TEST_F(Warned, RoomElsewhereSparesTheVictims) {
  world.add_nodes(1);
  EXPECT_EQ(starved->count_on("n1"), 1);
  world.pass(20s);
  EXPECT_EQ(hog->preempted(), 0);
}

TEST_F(Warned, AWithdrawnAskSparesTheVictims) {
  starved->ask(0);
  world.pass(20s);
  EXPECT_EQ(hog->preempted(), 0);
}

TEST(Preemption, DoesNotWaitForRoomThatTheStarvedAskIsGathering) {
  World world(kContested);
  world.add_nodes(1);
  Job& hog = world.unmanaged("a").ask(100);
  Job& starved = world.unmanaged("b").ask(1, gb(4));
  hog.release(1);
  EXPECT_EQ(starved.why(), "gathering_room");
  world.pass(18s);
  EXPECT_EQ(starved.used_gb(), 4);
  EXPECT_EQ(hog.preempted(), 3);
}

TEST(Preemption, TakesRoomHeldBeyondAGuaranteeFirst) {
  World world(kContested);
  world.add_nodes(1);
  Job& large = world.unmanaged("a", "bob");
  Job& hog = world.unmanaged("a").ask(100);
  large.ask(1, gb(6));
  hog.release(2);
  EXPECT_EQ(large.why(), "gathering_room");
  Job& starved = world.unmanaged("b").ask(2);
  world.pass(3s);
  EXPECT_EQ(starved.used_gb(), 2);
  EXPECT_EQ(hog.preempted(), 0);
}

TEST(Preemption, MakesHeadroomUnderAParentsMaximum) {
  World world(kContested + Properties{{"root.a.maximum-capacity", "50"},
                                      {"root.a.queues", "x,y"},
                                      {"root.a.x.capacity", "50"},
                                      {"root.a.y.capacity", "50"}});
  world.add_nodes(2);
  Job& hog = world.unmanaged("x").ask(100);
  Job& starved = world.unmanaged("y").ask(100);
  world.pass(60s);
  EXPECT_EQ(starved.used_gb(), 4);
  EXPECT_EQ(hog.preempted(), 4);
}

TEST(Preemption, CanBeDisabledOrOnlyObserved) {
  for (const std::string& name :
       {std::string("root.a.disable_preemption"), kPreemptionPrefix + "observe_only"}) {
    World world(kContested + Properties{{name, "true"}});
    world.add_nodes(1);
    Job& hog = world.unmanaged("a").ask(8);
    world.unmanaged("b").ask(1);
    world.pass(60s);
    EXPECT_EQ(hog.used_gb(), 8) << name;
    if (name.ends_with("observe_only")) {
      EXPECT_THAT(world.warnings, Contains(HasSubstr("would be preempted")));
    }
  }
}

TEST(WithinAQueue, AHigherPriorityDisplacesALowerOne) {
  World world(kWithinQueue);
  world.add_nodes(2);
  Job& low = world.unmanaged("a").ask(100);
  Job& high = world.unmanaged("a", "ann", 3).ask(6);
  world.pass(60s);
  EXPECT_EQ(high.used_gb(), 6);
  EXPECT_EQ(low.preempted(), 6);
}

TEST(WithinAQueue, TakesNoUserBelowTheLimitUnlessPriorityComesFirst) {
  for (const auto& [policy, expected] : {std::pair("userlimit_first", 7), {"priority_first", 16}}) {
    World world(
        kWithinQueue +
        Properties{{"root.a.minimum-user-limit-percent", "50"},
                   {kPreemptionPrefix + "intra-queue-preemption.preemption-order-policy", policy}});
    world.add_nodes(2);
    Job& low = world.unmanaged("a").ask(100);
    Job& high = world.unmanaged("a", "bob", 3).ask(100);
    world.pass(120s);
    EXPECT_EQ(high.used_gb(), expected) << policy;
    EXPECT_EQ(low.preempted(), expected) << policy;
  }
}

TEST(WithinAQueue, DoesNotLiftTheUserLimit) {
  World world(kWithinQueue + Properties{{"root.a.user-limit-factor", "0.5"}});
  world.add_nodes(2);
  Job& low = world.unmanaged("a").ask(100);
  Job& high = world.unmanaged("a", "ann", 3).ask(100);
  world.pass(120s);
  EXPECT_EQ(high.used_gb(), 9);
  EXPECT_EQ(low.used_gb(), 0);
}

}  // namespace
}  // namespace heddle::cluster
