import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;

/** PORT: Artemis with every protocol on one port, and its store in the working folder. See broker-peers.ts. */
public class Artemis {
  static void start(String acceptor) throws Exception {
    AddressSettings queues = new AddressSettings()
        .setDefaultAddressRoutingType(RoutingType.ANYCAST)
        .setDefaultQueueRoutingType(RoutingType.ANYCAST);
    Configuration configuration = new ConfigurationImpl()
        .setSecurityEnabled(false)
        .setJMXManagementEnabled(false)
        .setJournalType(JournalType.NIO)
        .setJournalDatasync(true)
        .setJournalBufferTimeout_NIO(Integer.getInteger("bufferTimeout"))
        .setJournalBufferSize_NIO(4 << 20)
        .setJournalFileSize(32 << 20)
        .setJournalMinFiles(8)
        .setJournalPoolFiles(-1)
        .setMaxDiskUsage(-1)
        .addAddressSetting("#", queues)
        .addAcceptorConfiguration("all", acceptor);
    ActiveMQServers.newActiveMQServer(configuration).start();
  }

  public static void main(String[] args) throws Exception {
    start("tcp://127.0.0.1:" + args[0] + "?tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576;anycastPrefix=/queue/"
        + ";amqpMinLargeMessageSize=1048576;stompConsumerWindowSize=-1");
    Thread.currentThread().join();
  }
}
