import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.event.RMAppAttemptRegistrationEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.util.Records;

/**
 * The CapacityScheduler in process, on the rounds that main.cpp plays.
 *
 * <p>Arguments: NODES SLOTS APPLICATIONS WARM_UP_SECONDS SECONDS SEED QUEUE...
 *
 * <p>Only the node updates, in which it decides, are timed: asks, releases, tokens and the work of
 * its other threads are not.
 */
public final class CapacityBench {
  private static final int BATCH = 100;

  private static final Resource SLOT = Resource.newInstance(1024, 1);

  private final ResourceManager manager = new ResourceManager();
  private final List<ApplicationAttemptId> attempts = new ArrayList<>();
  private final List<RMNode> nodes = new ArrayList<>();
  private final CapacityScheduler scheduler;
  private final Random random;
  private final int slots;
  private int nextNode;
  private long decidingNanos;

  private CapacityBench(int slots, long seed) {
    this.slots = slots;
    manager.init(new YarnConfiguration());
    manager.start();
    scheduler = (CapacityScheduler) manager.getResourceScheduler();
    random = new Random(seed);
  }

  private void addNodes(int count) throws Exception {
    Resource size = Resource.newInstance(slots * 1024, slots);
    for (int i = 0; i < count; i++) {
      NodeId id = NodeId.newInstance("127.1." + i / 250 + "." + (i % 250 + 1), 1);
      manager.getResourceTrackerService().registerNodeManager(
          RegisterNodeManagerRequest.newInstance(id, 2, size, "3.4.1", List.of(), List.of()));
      nodes.add(manager.getRMContext().getRMNodes().get(id));
    }
    while (scheduler.getNumClusterNodes() < count) Thread.sleep(10);
  }

  private void addApplications(int count, List<String> queues) throws Exception {
    for (int i = 0; i < count; i++) {
      ApplicationId id = manager.getClientRMService()
                             .getNewApplication(GetNewApplicationRequest.newInstance())
                             .getApplicationId();
      ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
      context.setApplicationId(id);
      context.setQueue(queues.get(i % queues.size()));
      context.setUnmanagedAM(true);
      context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
      manager.getClientRMService().submitApplication(SubmitApplicationRequest.newInstance(context));
      attempts.add(ApplicationAttemptId.newInstance(id, 1));
    }
    for (ApplicationAttemptId attempt : attempts) {
      RMApp app = manager.getRMContext().getRMApps().get(attempt.getApplicationId());
      while (app.getCurrentAppAttempt() == null
          || app.getCurrentAppAttempt().getAppAttemptState() != RMAppAttemptState.LAUNCHED) {
        Thread.sleep(10);
      }
      app.getCurrentAppAttempt().handle(new RMAppAttemptRegistrationEvent(attempt, "", -1, ""));
    }
  }

  private List<Container> call(
      ApplicationAttemptId attempt, List<ResourceRequest> asks, List<ContainerId> releases) {
    return scheduler.allocate(attempt, asks, null, releases, null, null, new ContainerUpdates())
        .getContainers();
  }

  private long round() {
    int each = Math.max(1, Math.min(BATCH, nodes.size() * slots / 2 / attempts.size()));
    Collections.shuffle(attempts, random);
    for (ApplicationAttemptId attempt : attempts) {
      call(attempt,
          new ArrayList<>(
              List.of(ResourceRequest.newInstance(Priority.newInstance(0), "*", SLOT, each))),
          List.of());
    }
    long start = System.nanoTime();
    while (scheduler.getRootQueue().getQueueResourceUsage().getPending().getMemorySize() > 0) {
      scheduler.handle(new NodeUpdateSchedulerEvent(nodes.get(nextNode++ % nodes.size())));
    }
    decidingNanos += System.nanoTime() - start;

    long granted = 0;
    for (ApplicationAttemptId attempt : attempts) {
      List<ContainerId> ids =
          call(attempt, List.of(), List.of()).stream().map(Container::getId).toList();
      granted += ids.size();
      call(attempt, List.of(), ids);
    }
    for (RMNode node : nodes)
      node.setAndUpdateNodeHeartbeatResponse(Records.newRecord(NodeHeartbeatResponse.class));
    if (granted != (long) each * attempts.size())
      throw new IllegalStateException("Some asks were not met.");
    return granted;
  }

  private double decisionsASecond(double seconds) throws InterruptedException {
    long end = System.nanoTime() + (long) (seconds * 1e9);
    long granted = 0;
    decidingNanos = 0;
    do {
      granted += round();
      // The events of the releases drain on other threads, off the clock.
      Thread.sleep(50);
    } while (System.nanoTime() < end);
    return granted * 1e9 / decidingNanos;
  }

  public static void main(String[] words) {
    try {
      CapacityBench bench = new CapacityBench(Integer.parseInt(words[1]), Long.parseLong(words[5]));
      bench.addNodes(Integer.parseInt(words[0]));
      bench.addApplications(Integer.parseInt(words[2]), List.of(words).subList(6, words.length));
      bench.decisionsASecond(Double.parseDouble(words[3]));
      System.out.println(
          "{\"decisions_a_second\": " + bench.decisionsASecond(Double.parseDouble(words[4])) + "}");
      Runtime.getRuntime().halt(0);
    } catch (Exception failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
