import jakarta.jms.*;
import org.apache.activemq.artemis.core.config.*;
import org.apache.activemq.artemis.core.config.impl.*;
import org.apache.activemq.artemis.core.server.*;
import org.apache.activemq.artemis.core.settings.impl.*;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager;
import org.apache.activemq.artemis.core.security.*;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * PORT: Artemis for AMQP 1.0, with ActiveMQ's wildcards and its store in the working folder. It refuses the password
 * "wrong". Qpid's JMS client describes what arrives on the queue "qpid", and sends the answer to its reply address.
 */
public class ArtemisPeer {
  public static void main(String[] args) throws Exception {
    WildcardConfiguration wildcards = new WildcardConfiguration().setAnyWords('>');
    Configuration configuration = new ConfigurationImpl()
        .setJMXManagementEnabled(false)
        .setJournalType(JournalType.NIO)
        .setJournalDatasync(false)
        .setJournalFileSize(1 << 20)
        .setMaxDiskUsage(-1)
        .setWildCardConfiguration(wildcards)
        .addAddressSetting("tiny", new AddressSettings().setMaxSizeMessages(2).setAddressFullMessagePolicy(AddressFullMessagePolicy.FAIL))
        .addAddressSetting("unknown", new AddressSettings().setAutoCreateQueues(false).setAutoCreateAddresses(false))
        .addAcceptorConfiguration("amqp", "tcp://127.0.0.1:" + args[0] + "?protocols=AMQP");
    ActiveMQServer server = ActiveMQServers.newActiveMQServer(configuration, null, new ActiveMQSecurityManager() {
      public boolean validateUser(String user, String password) {
        return !"wrong".equals(password);
      }

      public boolean validateUserAndRole(String user, String password, java.util.Set<Role> roles, CheckType check) {
        return true;
      }
    });
    server.start();
    answer(new JmsConnectionFactory("amqp://127.0.0.1:" + args[0]).createContext());
  }

  static void answer(JMSContext context) throws Exception {
    JMSConsumer consumer = context.createConsumer(context.createQueue("qpid"));
    System.out.println("ready");
    for (Message request = consumer.receive(); request != null; request = consumer.receive()) {
      Object body = request instanceof BytesMessage ? java.util.Arrays.toString(request.getBody(byte[].class)) : request.getBody(Object.class);
      MapMessage reply = context.createMapMessage();
      reply.setString("seen", body + " " + request.getObjectProperty("lane") + " " + request.getJMSDestination() + " " + request.getJMSPriority());
      reply.setLong("big", Long.MAX_VALUE);
      reply.setJMSCorrelationID(request.getJMSCorrelationID());
      context.createProducer().send(request.getJMSReplyTo(), reply);
    }
  }
}
