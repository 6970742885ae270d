import java.io.File;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;

/** OPENWIRE_PORT STOMP_PORT: ActiveMQ 6 with its store in the working folder. broker-peers.ts explains the settings. */
public class ActiveMq {
  static BrokerService configured() throws Exception {
    KahaDBPersistenceAdapter store = new KahaDBPersistenceAdapter();
    store.setDirectory(new File("kahadb"));
    store.setJournalDiskSyncStrategy("always");
    store.setPreallocationStrategy("zeros");
    store.setPreallocationScope("entire_journal_async");
    store.setConcurrentStoreAndDispatchQueues(false);
    store.setIndexCacheSize(100_000);
    store.setIndexWriteBatchSize(10_000);

    PolicyEntry policy = new PolicyEntry();
    policy.setOptimizedDispatch(true);
    policy.setProducerFlowControl(false);
    policy.setEnableAudit(false);
    PolicyMap policies = new PolicyMap();
    policies.setDefaultEntry(policy);

    BrokerService broker = new BrokerService();
    broker.setUseJmx(false);
    broker.setAdvisorySupport(false);
    broker.setPersistenceAdapter(store);
    broker.setDestinationPolicy(policies);
    return broker;
  }

  public static void main(String[] args) throws Exception {
    String buffers = "?transport.socketBufferSize=1048576&transport.ioBufferSize=131072&transport.tcpNoDelay=true";
    BrokerService broker = configured();
    broker.addConnector("tcp://127.0.0.1:" + args[0] + buffers);
    broker.addConnector("stomp://127.0.0.1:" + args[1] + buffers);
    broker.start();
    broker.waitUntilStopped();
  }
}
