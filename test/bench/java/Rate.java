import jakarta.jms.*;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;

/**
 * activemq|artemis URL: a JMS client. With a vm: URL the broker runs in this process. It answers each line of its input
 * with one line:
 * `open QUEUE CONNECTIONS BYTES MOST_BETWEEN CONSUMES`, `run MILLISECONDS` (messages a second, then a send's p99 and
 * shortest time in milliseconds) and `close`.
 */
public class Rate {
  final List<Connection> connections = new ArrayList<>();
  final List<Callable<long[]>> senders = new ArrayList<>();
  final ExecutorService threads = Executors.newCachedThreadPool();
  final AtomicLong lastNumber = new AtomicLong();
  /** The numbers sent, less those received. */
  final AtomicLong balance = new AtomicLong();
  final Semaphore between;
  final int mostBetween;
  final byte[] body;
  final boolean consumes;
  volatile long deadline;

  Rate(ConnectionFactory factory, String[] words) throws JMSException {
    body = new byte[Integer.parseInt(words[3])];
    new Random(1).nextBytes(body);
    mostBetween = Integer.parseInt(words[4]);
    between = new Semaphore(mostBetween);
    consumes = Boolean.parseBoolean(words[5]);
    if (consumes) {
      Session session = newSession(factory);
      session.createConsumer(session.createQueue(words[1])).setMessageListener(this::receive);
    }
    for (int index = 0; index < Integer.parseInt(words[2]); index++) {
      Session session = newSession(factory);
      MessageProducer producer = session.createProducer(session.createQueue(words[1]));
      producer.setDeliveryMode(DeliveryMode.PERSISTENT);
      producer.setDisableMessageID(true);
      producer.setDisableMessageTimestamp(true);
      senders.add(() -> send(session, producer));
    }
  }

  Session newSession(ConnectionFactory factory) throws JMSException {
    Connection connection = factory.createConnection();
    connections.add(connection);
    connection.start();
    return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  void receive(Message message) {
    try {
      BytesMessage bytes = (BytesMessage) message;
      if (bytes.getBodyLength() == body.length) balance.addAndGet(-bytes.readLong());
      between.release();
    } catch (JMSException failure) {
      throw new RuntimeException(failure);
    }
  }

  /** Gives the time of each send. */
  long[] send(Session session, MessageProducer producer) throws Exception {
    LongStream.Builder times = LongStream.builder();
    while (System.nanoTime() < deadline) {
      if (consumes) between.acquire();
      long number = lastNumber.incrementAndGet();
      balance.addAndGet(number);
      BytesMessage message = session.createBytesMessage();
      message.writeLong(number);
      message.writeBytes(body, Long.BYTES, body.length - Long.BYTES);
      long began = System.nanoTime();
      producer.send(message);
      times.add(System.nanoTime() - began);
    }
    return times.build().toArray();
  }

  String run(long milliseconds) throws Exception {
    long began = System.nanoTime();
    deadline = began + milliseconds * 1_000_000;
    List<Future<long[]>> results = threads.invokeAll(senders);
    if (!between.tryAcquire(mostBetween, 30, TimeUnit.SECONDS)) throw new RuntimeException("Messages are missing.");
    double seconds = (System.nanoTime() - began) / 1e9;
    between.release(mostBetween);
    if (consumes && balance.get() != 0) throw new RuntimeException("What arrived is not what was sent.");

    LongStream.Builder all = LongStream.builder();
    for (Future<long[]> result : results) for (long time : result.get()) all.add(time);
    long[] times = all.build().sorted().toArray();
    long p99 = times[(int) Math.ceil(times.length * 0.99) - 1];
    return times.length / seconds + " " + p99 / 1e6 + " " + times[0] / 1e6;
  }

  void close() throws JMSException {
    for (Connection connection : connections) connection.close();
    threads.shutdown();
  }

  static ConnectionFactory factoryFor(String broker, String url) throws Exception {
    boolean embedded = url.startsWith("vm:");
    if (broker.equals("activemq")) {
      if (embedded) ActiveMq.configured().start();
      return new org.apache.activemq.ActiveMQConnectionFactory(url);
    }
    if (embedded) Artemis.start("vm://0");
    return new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url);
  }

  public static void main(String[] args) {
    try {
      ConnectionFactory factory = factoryFor(args[0], args[1]);
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
      Rate load = null;
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        String[] words = line.split(" ");
        if (words[0].equals("open")) load = new Rate(factory, words);
        if (words[0].equals("close")) load.close();
        System.out.println(words[0].equals("run") ? load.run(Long.parseLong(words[1])) : "done");
      }
    } catch (Exception failure) {
      failure.printStackTrace();
    }
    Runtime.getRuntime().halt(1);
  }
}
