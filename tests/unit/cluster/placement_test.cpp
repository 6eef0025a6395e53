// Where containers go: locality, labels, large asks, and changes to queues under load.
#include "cluster/world.hpp"
#include "support/refusal.hpp"

namespace heddle::cluster {
namespace {

using scheduler::QueueState;
using testing::AllOf;
using testing::HasSubstr;

int64_t guarantee_gb(World& world, const std::string& queue) {
  return world.queue(queue).accounts.front()->size.minimum.memory_mb() / kGb;
}

void fill(World& world, std::string_view host) {
  world.unmanaged("a").ask_at(host, "/any", false, gb(8));
}

TEST(Locality, PrefersTheHostThenItsRackThenAnyNode) {
  World world(kOneQueue);
  world.add_nodes(4);
  Job& job = world.unmanaged("a");
  job.ask_at("n2", "/r0", true, gb(8));
  EXPECT_EQ(job.count_on("n2"), 1);

  job.ask_at("n2", "/r0", true, gb(8));
  EXPECT_EQ(job.why(), "locality_delay");
  world.pass(1s);
  EXPECT_EQ(job.count_on("n0"), 1);

  job.ask_at("n2", "/r0", true, gb(8));
  world.pass(1999ms);
  EXPECT_EQ(job.used_gb(), 16);
  world.pass(1ms);
  EXPECT_EQ(job.used_gb(), 24);
}

TEST(Locality, DoesNotWaitForHostsOutsideTheCluster) {
  World world(kOneQueue);
  world.add_nodes(2);
  Job& job = world.unmanaged("a");
  job.ask_at("datanode", "/elsewhere", true);
  EXPECT_EQ(job.used_gb(), 1);
}

TEST(Locality, AStrictAskWaitsForItsHost) {
  World world(kOneQueue);
  world.add_nodes(4);
  fill(world, "n2");
  Job& job = world.unmanaged("a");
  job.ask_at("n2", "/r0", false);
  world.pass(5s);
  EXPECT_EQ(job.why(), "strict_locality");
  world.jobs[0].release(1);
  EXPECT_EQ(job.count_on("n2"), 1);
}

TEST(Locality, AStrictAskTakesARackThatAppearsLater) {
  World world(kOneQueue);
  world.add_nodes(1);
  Job& job = world.unmanaged("a");
  job.call({.asks = {{.place = "/r1", .count = 1},
                     {.place = "*", .count = 1, .size = gb(1), .relax = false}}});
  world.add_nodes(1);
  EXPECT_EQ(job.count_on("n1"), 1);
}

TEST(Locality, BlacklistsAndStockNodesAreAvoided) {
  World world(kOneQueue);
  world.add_nodes(2);
  Job& job = world.unmanaged("a");
  job.call({.blacklist_additions = {"n0", "/r1"}});
  EXPECT_EQ(job.ask(2).why(), "blacklisted");
  job.call({.blacklist_removals = {"/r1"}});
  EXPECT_EQ(job.count_on("n1"), 2);

  for (Machine& machine : world.machines) {
    machine.registration.hosts = false;
    world.join(machine);
  }
  Job& hosted = world.hosted("a", 1);
  EXPECT_EQ(hosted.why(), "no_heddle_node");
  world.machines[0].registration.hosts = true;
  world.join(world.machines[0]);
  world.settle();
  EXPECT_EQ(hosted.count_on("n0"), 1);
}

TEST(Reasons, NodesThatAreMissingSmallOrFull) {
  World world(kHalves + kNoUserLimit);
  Job& job = world.managed("a", "ann", {.size = gb(6)});
  EXPECT_EQ(job.why(), "no_nodes");
  EXPECT_THAT(job.diagnostics(), AllOf(HasSubstr("needs 6144 MB"), HasSubstr("has 0 MB")));
  world.add_nodes(2, gb(4, 4));
  EXPECT_EQ(job.why(), "no_node_large_enough");
  world.unmanaged("b").ask(8);
  EXPECT_EQ(world.unmanaged("b").why(), "master_unregistered");
  Job& late = world.hosted("a", 1);
  EXPECT_EQ(late.why(), "cluster_full");
  EXPECT_THAT(late.diagnostics(),
              AllOf(HasSubstr("8192 MB of 8192 MB"), HasSubstr("With preemption on")));
}

TEST(LargeAsks, SmallOnesUseIdleRoomButNotWhatIsReleased) {
  World world(kHalves + kNoUserLimit);
  world.add_nodes(1);
  Job& small = world.unmanaged("a").ask(6);
  Job& large = world.unmanaged("b").ask(1, gb(4));
  EXPECT_EQ(small.ask(100).used_gb(), 8);
  small.release(3);
  EXPECT_EQ(small.used_gb(), 5);
  EXPECT_EQ(large.why(), "gathering_room");
  small.release(1);
  EXPECT_EQ(large.used_gb(), 4);
}

TEST(LargeAsks, AHoldThatMakesNoProgressLapses) {
  World world(kHalves + kNoUserLimit);
  world.add_nodes(1);
  Job& small = world.unmanaged("a").ask(100);
  world.unmanaged("b").ask(1, gb(4));
  small.release(1);
  world.pass(29s);
  EXPECT_EQ(small.used_gb(), 7);
  world.pass(1s);
  EXPECT_EQ(small.used_gb(), 8);
}

const Properties kLabelled = kHalves + kNoUserLimit +
                             Properties{{"root.a.accessible-node-labels", "x"},
                                        {"root.a.accessible-node-labels.x.capacity", "100"},
                                        {"root.b.accessible-node-labels", " "}};

TEST(Labels, AnExclusiveOneServesOnlyThoseWhoAskAndMay) {
  World world(kLabelled);
  world->labels.add({{"x", true}});
  world.add_nodes(1);
  world.add_nodes(1, gb(8, 8), "x");
  EXPECT_EQ(world.unmanaged("a").ask(100).used_gb(), 8);
  EXPECT_EQ(world.unmanaged("a").ask(3, gb(1), "x").count_on("n1"), 3);
  EXPECT_REFUSED(world.unmanaged("b").ask(1, gb(1), "x"), "may not use label x");
  EXPECT_REFUSED(world.unmanaged("a").ask(1, gb(1), "z"), "no node label z");
  EXPECT_REFUSED(world->labels.remove({"x"}), "root.a lists it");
}

TEST(Labels, ASharedOneLendsToWorkersAndCallsItsLoansIn) {
  World world(kLabelled + kPreemption);
  world->labels.add({{"x", false}});
  world.add_nodes(1);
  world.add_nodes(1, gb(8, 8), "x");
  Job& borrower = world.unmanaged("a").ask(14);
  EXPECT_EQ(borrower.count_on("n1"), 6);
  EXPECT_EQ(world.managed("a").used_gb(), 0);
  Job& owner = world.unmanaged("a").ask(5, gb(1), "x");
  world.pass(25s);
  EXPECT_EQ(owner.count_on("n1"), 5);
  EXPECT_EQ(borrower.preempted(), 3);
}

TEST(Labels, ALoanThatCompletesAnAskLetsOtherUsersHaveMore) {
  World world(kLabelled + Properties{{"root.a.minimum-user-limit-percent", "10"}});
  world->labels.add({{"x", false}});
  world.add_nodes(2, gb(4, 4));
  world.at_once([&] {
    world.add_nodes(1, gb(6, 6), "x");
    world.unmanaged("a", "bob").ask(1, gb(6));
    world.unmanaged("a", "ann").ask(100);
  });
  EXPECT_EQ(world.jobs.back().used_gb(), 8);
}

TEST(Labels, RelabellingKeepsContainersAndALabelInUseStays) {
  World world(kOneQueue + Properties{{"root.a.accessible-node-labels.x.capacity", "100"}});
  world->labels.add({{"x", true}});
  world.add_nodes(1);
  Job& plain = world.unmanaged("a").ask(3);
  Job& labelled = world.unmanaged("a").ask(8, gb(1), "x");
  world->labels.assign({{"n0", "x"}}, true);
  world.settle();
  EXPECT_EQ(plain.used_gb(), 3);
  EXPECT_EQ(labelled.used_gb(), 5);
  EXPECT_REFUSED(world->labels.remove({"x"}), "asks for it");
}

TEST(DynamicQueues, LeavesGetTheTemplateWhileItLastsAndBusyOnesFirst) {
  World world(kOneQueue + Properties{{"root.a.auto-create-child-queue.enabled", "true"},
                                     {"root.a.leaf-queue-template.capacity", "40"},
                                     {"queue-mappings", "u:%user:a.%user"}});
  world.add_nodes(10, gb(10, 10));
  for (const char* user : {"ann", "bob", "cy"}) world.unmanaged("", user);
  EXPECT_EQ(guarantee_gb(world, "ann"), 40);
  EXPECT_EQ(guarantee_gb(world, "bob"), 40);
  EXPECT_EQ(guarantee_gb(world, "cy"), 0);
  world.jobs[0].finish();
  EXPECT_EQ(guarantee_gb(world, "ann"), 0);
  EXPECT_EQ(guarantee_gb(world, "cy"), 40);
}

TEST(DynamicQueues, FlexibleOnesSurviveRefreshAndRestartThenExpire) {
  const Properties queues =
      kPreemption + Properties{{"root.queues", "a"},
                               {"root.a.capacity", "3w"},
                               {"root.auto-queue-creation-v2.enabled", "true"},
                               {"yarn.resourcemanager.scheduler.monitor.policies",
                                "yarn.AutoCreatedQueueDeletionPolicy"}};
  World world(queues);
  world.add_nodes(2);
  Job& job = world.unmanaged("root.team.etl").ask(10);
  world.reconfigure(queues);
  world.restart();
  world.pass(400s);
  EXPECT_EQ(guarantee_gb(world, "root.team.etl"), 4);
  EXPECT_EQ(job.used_gb(), 10);
  job.finish();
  world.pass(299s);
  EXPECT_EQ(guarantee_gb(world, "a"), 12);
  world.pass(4s);
  EXPECT_REFUSED(world.queue("root.team"), "no queue");
  EXPECT_EQ(guarantee_gb(world, "a"), 16);
}

TEST(Refresh, AFaultChangesNothingAndTheNextFileLoads) {
  World world(kQuarter);
  world.add_nodes(2);
  Job& job = world.unmanaged("a").ask(100);
  const auto too_much = [&] {
    world.reconfigure(kQuarter + Properties{{"root.a.capacity", "45"}});
  };
  EXPECT_THAT(too_much,
              testing::ThrowsMessage<Refusal>(AllOf(HasSubstr("root"), HasSubstr("120"))));
  EXPECT_EQ(guarantee_gb(world, "a"), 4);
  EXPECT_EQ(job.used_gb(), 5);
  world.reconfigure(kHalves);
  EXPECT_EQ(job.used_gb(), 9);
  world.reconfigure(kQuarter + Properties{{"root.a.maximum-capacity", "25"}});
  EXPECT_EQ(job.used_gb(), 9);
}

TEST(Refresh, ABusyQueueMustDrainBeforeItGoes) {
  World world(kHalves);
  world.add_nodes(2);
  Job& job = world.unmanaged("b");
  EXPECT_REFUSED(world.reconfigure(kOneQueue), "root.b has 1 application, so it cannot be removed");
  EXPECT_REFUSED(
      world.reconfigure(kHalves + Properties{{"root.b.queues", "x"}, {"root.b.x.capacity", "100"}}),
      "cannot become a parent");
  EXPECT_REFUSED(world.reconfigure(kHalves + Properties{{"root.b.maximum-allocation-mb", "2048"}}),
                 "cannot shrink");

  world.reconfigure(kHalves + Properties{{"root.b.state", "STOPPED"}});
  world.reconfigure(kHalves);
  EXPECT_EQ(world.queue("b").state(), QueueState::draining);
  EXPECT_THAT(world.unmanaged("b").diagnostics(), HasSubstr("STOPPED"));
  EXPECT_EQ(job.ask(2).used_gb(), 2);
  job.finish();
  EXPECT_EQ(world.queue("b").state(), QueueState::stopped);
  world.reconfigure(kOneQueue);
  EXPECT_EQ(guarantee_gb(world, "a"), 16);
}

TEST(Move, TakesContainersAndAsksAlong) {
  World world(kQuarter);
  world.add_nodes(2);
  Job& job = world.managed("a").ask(100);
  EXPECT_EQ(job.used_gb(), 5);
  EXPECT_REFUSED(world->applications.move(job.id, "root", kAdmin), "is a parent");
  world->applications.move(job.id, "b", kAdmin);
  world.settle();
  EXPECT_EQ(job.used_gb(), 13);
  EXPECT_TRUE(world.queue("a").accounts.front()->charged.is_zero());
  world.restart();
  EXPECT_EQ(job.app().queue, "root.b");
}

TEST(Resize, ShrinksAtOnceAndGrowsWhenItsNodeHasRoom) {
  using Cause = ResizeError::Cause;
  World world(kOneQueue);
  world.add_nodes(1);
  Job& job = world.unmanaged("a").ask(2, gb(4));
  const ContainerId first = job.hosts.begin()->first;
  const ContainerId second = job.hosts.rbegin()->first;
  const auto error_for = [&](const ResizeRequest& request) {
    job.call({.resizes = {request}});
    return job.resize_errors.empty() ? std::nullopt : std::optional(job.resize_errors[0].cause);
  };
  EXPECT_EQ(error_for({first, 0, true, gb(6)}), std::nullopt);
  EXPECT_EQ(error_for({first, 0, true, gb(7)}), Cause::already_resizing);
  EXPECT_EQ(error_for({second, 1, false, gb(1)}), Cause::wrong_version);
  EXPECT_EQ(error_for({second, 0, false, gb(5)}), Cause::out_of_range);
  EXPECT_EQ(error_for({second, 0, true, {{INT64_MAX}}}), Cause::out_of_range);
  EXPECT_EQ(world->containers.find_live(first)->size(), gb(4));
  EXPECT_EQ(error_for({second, 0, false, gb(1)}), std::nullopt);
  EXPECT_EQ(world->containers.find_live(first)->size(), gb(6));
  EXPECT_EQ(world->containers.find_live(first)->version(), 1);
  EXPECT_EQ(job.used_gb(), 7);
}

}  // namespace
}  // namespace heddle::cluster
