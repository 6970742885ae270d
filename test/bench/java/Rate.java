import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** URL QUEUE CONNECTIONS persistent|transient WARM_UP_MS MEASURE_MS: prints how many 1 KB messages a second reach the consumer. */
public class Rate {
  public static void main(String[] args) throws Exception {
    ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(args[0]);
    Semaphore between = new Semaphore(1000);
    LongAdder received = new LongAdder();
    Connection consuming = factory.createConnection();
    Session session = consuming.createSession(false, Session.AUTO_ACKNOWLEDGE);
    Queue queue = session.createQueue(args[1]);
    session.createConsumer(queue).setMessageListener(message -> {
      received.increment();
      between.release();
    });
    consuming.start();

    Thread[] senders = new Thread[Integer.parseInt(args[2])];
    for (int index = 0; index < senders.length; index++) {
      Session own = factory.createConnection().createSession(false, Session.AUTO_ACKNOWLEDGE);
      MessageProducer producer = own.createProducer(queue);
      producer.setDeliveryMode(args[3].equals("persistent") ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
      senders[index] = new Thread(() -> {
        byte[] body = new byte[1024];
        try {
          while (true) {
            between.acquire();
            BytesMessage message = own.createBytesMessage();
            message.writeBytes(body);
            producer.send(message);
          }
        } catch (Exception failure) {
          failure.printStackTrace();
          Runtime.getRuntime().halt(1);
        }
      });
    }
    for (Thread sender : senders) sender.start();

    Thread.sleep(Long.parseLong(args[4]));
    long before = received.sum();
    long start = System.nanoTime();
    Thread.sleep(Long.parseLong(args[5]));
    System.out.println((received.sum() - before) * 1e9 / (System.nanoTime() - start));
    Runtime.getRuntime().halt(0);
  }
}
