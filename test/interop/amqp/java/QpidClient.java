import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import javax.jms.Queue;
import javax.naming.Context;
import javax.naming.InitialContext;

/** Qpid's JMS client. Each line of input names a method of this class and a jndi.properties, and is answered by one line. */
public class QpidClient {
  static final long PATIENCE = 20_000;
  final Context names;
  final List<Connection> connections = new ArrayList<>();
  final List<String> seen = new ArrayList<>();
  final Connection connection;
  final Session session;

  public static void main(String[] words) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] request = line.split(" ");
      if (request.length > 2) System.setProperty("qpid.amqp.version", request[2]);
      else System.clearProperty("qpid.amqp.version");
      try {
        var client = new QpidClient(request[1]);
        try {
          QpidClient.class.getDeclaredMethod(request[0]).invoke(client);
        } finally {
          for (Connection connection : client.connections) connection.close();
        }
        System.out.println(String.join("\t", client.seen));
      } catch (Exception error) {
        error.printStackTrace();
        System.out.println("FAILED");
      }
    }
  }

  QpidClient(String file) throws Exception {
    var environment = new Hashtable<String, String>();
    environment.put(Context.INITIAL_CONTEXT_FACTORY, "org.apache.qpid.jndi.PropertiesFileInitialContextFactory");
    environment.put(Context.PROVIDER_URL, "file:" + file);
    names = new InitialContext(environment);
    connection = connect("QueueConnectionFactory");
    session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  Connection connect(String factory) throws Exception {
    Connection made = ((ConnectionFactory) names.lookup(factory)).createConnection();
    connections.add(made);
    made.start();
    return made;
  }

  Destination named(String name) throws Exception {
    return (Destination) names.lookup(name);
  }

  /** A text that is a number is also the property n. */
  static void send(Session session, Destination destination, String... texts) throws Exception {
    MessageProducer producer = session.createProducer(destination);
    for (String text : texts) {
      TextMessage message = session.createTextMessage(text);
      if (text.matches("\\d+")) message.setIntProperty("n", Integer.parseInt(text));
      producer.send(message);
    }
  }

  static String shown(Object value) {
    if (value instanceof byte[] bytes) return Arrays.toString(bytes);
    return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
  }

  static String describe(Message message) throws Exception {
    if (message == null) return "nothing";
    if (message instanceof TextMessage text) return text.getText() + (message.getJMSRedelivered() ? " again" : "");
    if (message instanceof ObjectMessage object) return "object " + object.getObject();
    List<String> parts = new ArrayList<>();
    if (message instanceof MapMessage map) {
      for (var keys = map.getMapNames(); keys.hasMoreElements(); ) {
        String key = (String) keys.nextElement();
        parts.add(key + "=" + shown(map.getObject(key)));
      }
      Collections.sort(parts);
      return "map " + parts;
    }
    if (message instanceof BytesMessage bytes) {
      byte[] content = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(content);
      return "bytes " + shown(content);
    }
    try {
      while (true) parts.add(shown(((StreamMessage) message).readObject()));
    } catch (MessageEOFException end) {
      return "stream " + parts;
    }
  }

  Message take(MessageConsumer consumer, int count) throws Exception {
    Message message = null;
    for (int taken = 0; taken < count; taken++) seen.add(describe(message = consumer.receive(PATIENCE)));
    return message;
  }

  void roundTrip() throws Exception {
    send(session, named("address"), "größe");
    take(session.createConsumer(named("address")), 1);
  }

  void sendToRoutes() throws Exception {
    for (String name : List.of("toRoute", "boundToRoute", "topicToRoute", "kept")) send(session, named(name), name);
  }

  void takeKept() throws Exception {
    take(session.createConsumer(named("kept")), 1);
  }

  void topics() throws Exception {
    MessageConsumer all = session.createConsumer(named("prices"));
    MessageConsumer large = session.createConsumer(session.createTopic("prices.*"), "n > 5");
    MessageConsumer others = session.createConsumer(named("prices"), null, true);
    send(session, named("prices"), "1", "7");
    take(all, 2);
    send(connect("other").createSession(false, Session.AUTO_ACKNOWLEDGE), session.createTopic("prices.tea"), "9");
    take(all, 1);
    take(large, 2);
    take(others, 1);
  }

  void subscribe() throws Exception {
    session.createDurableSubscriber((Topic) named("news"), "bound", "n > 5", false);
    session.createDurableSubscriber(session.createTopic("news"), "addressed");
  }

  void resume() throws Exception {
    take(session.createDurableSubscriber((Topic) named("news"), "bound", "n > 5", false), 1);
    take(session.createDurableSubscriber(session.createTopic("news"), "addressed"), 2);
    try {
      connect("QueueConnectionFactory").createSession(false, Session.AUTO_ACKNOWLEDGE).createDurableSubscriber(session.createTopic("news"), "addressed");
    } catch (JMSException refusal) {
      seen.add("in use");
    }
  }

  void changeAndUnsubscribe() throws Exception {
    send(session, named("news"), "8");
    MessageConsumer changed = session.createDurableSubscriber((Topic) named("news"), "bound", "n < 9", false);
    send(session, named("news"), "9", "2");
    take(changed, 1);
    changed.close();
    session.unsubscribe("bound");
    session.unsubscribe("addressed");
  }

  void selectAndBrowse() throws Exception {
    Queue queue = (Queue) named("selected");
    send(session, queue, "1", "7", "2", "8");
    for (var messages = session.createBrowser(queue, "n <> 2").getEnumeration(); messages.hasMoreElements(); )
      seen.add(describe((Message) messages.nextElement()));
    take(session.createConsumer(queue, "n > 5"), 2);
    take(session.createConsumer(queue), 2);
  }

  void transactions() throws Exception {
    Session work = connection.createSession(true, Session.SESSION_TRANSACTED);
    send(work, named("work"), "void");
    work.rollback();
    send(work, named("work"), "a", "b");
    work.commit();
    MessageConsumer consumer = work.createConsumer(named("work"));
    take(consumer, 1);
    send(work, named("done"), "void");
    work.rollback();
    take(consumer, 2);
    send(work, named("done"), "both");
    work.commit();
    take(session.createConsumer(named("done")), 1);
  }

  /** More than the client takes ahead of time. */
  void longTransaction() throws Exception {
    Session work = connect("other").createSession(true, Session.SESSION_TRANSACTED);
    send(session, named("work"), "1", "2", "3", "4", "5");
    take(work.createConsumer(named("work")), 5);
    work.commit();
  }

  void poison() throws Exception {
    Session work = connection.createSession(true, Session.SESSION_TRANSACTED);
    send(work, named("work"), "bad", "good");
    work.commit();
    MessageConsumer consumer = work.createConsumer(named("work"));
    while (((TextMessage) take(consumer, 1)).getText().equals("bad")) work.rollback();
    work.commit();
  }

  void recover() throws Exception {
    Session manual = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);
    send(manual, named("work"), "a", "b");
    MessageConsumer consumer = manual.createConsumer(named("work"));
    take(consumer, 2);
    manual.recover();
    take(consumer, 2).acknowledge();
  }

  void sendTypes() throws Exception {
    MessageProducer producer = session.createProducer(named("types"));
    Object[] values = {true, (byte) -1, (short) -2, 'c', -3, 1L << 60, 1.5f, 2.5, "größe", new byte[] {1}, null};
    MapMessage map = session.createMapMessage();
    StreamMessage stream = session.createStreamMessage();
    for (int index = 0; index < values.length; index++) {
      map.setObject(String.valueOf((char) ('a' + index)), values[index]);
      stream.writeObject(values[index]);
    }
    MapMessage nested = session.createMapMessage();
    nested.setObject("list", new ArrayList<>(List.of(1, "two")));
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] {0, -1});
    for (Message message : List.of(map, stream, nested, bytes, session.createObjectMessage(new Date(0).toInstant()), session.createTextMessage(null)))
      producer.send(message);
  }

  void takeTypes() throws Exception {
    take(session.createConsumer(named("types")), 6);
  }

  void headers() throws Exception {
    TextMessage message = session.createTextMessage("x".repeat(300_000));
    message.setJMSCorrelationID("c-7");
    message.setJMSType("order");
    message.setJMSReplyTo(named("news"));
    message.setStringProperty("JMSXGroupID", "g");
    message.setLongProperty("total", 7);
    message.setStringProperty("shop", "Köln");
    Session confirmed = connect("confirming").createSession(false, Session.AUTO_ACKNOWLEDGE);
    confirmed.createProducer(named("work")).send(message, DeliveryMode.PERSISTENT, 7, 600_000);
    TextMessage got = (TextMessage) session.createConsumer(named("work")).receive(PATIENCE);
    Object[] fields = {
      got.getText().length(), got.getJMSCorrelationID(), got.getJMSType(), ((Topic) got.getJMSReplyTo()).getTopicName(),
      got.getStringProperty("JMSXGroupID"), shown(got.getObjectProperty("total")), got.getStringProperty("shop"), got.getJMSPriority(),
      ((Queue) got.getJMSDestination()).getQueueName(), got.getJMSMessageID().equals(message.getJMSMessageID()),
      got.getJMSTimestamp() == message.getJMSTimestamp(), got.getJMSExpiration() == message.getJMSExpiration(),
    };
    for (Object field : fields) seen.add(String.valueOf(field));
  }

  /** Twice on one temporary queue, with a consumer for each answer. */
  void ask() throws Exception {
    TemporaryQueue replies = session.createTemporaryQueue();
    for (String question : List.of("one", "two")) {
      TextMessage message = session.createTextMessage(question);
      message.setJMSReplyTo(replies);
      session.createProducer(named("questions")).send(message);
      MessageConsumer consumer = session.createConsumer(replies);
      take(consumer, 1);
      consumer.close();
    }
    replies.delete();
  }

  void answer() throws Exception {
    Message question = take(session.createConsumer(named("work")), 1);
    TextMessage answer = session.createTextMessage("from Qpid");
    answer.setJMSCorrelationID(question.getJMSCorrelationID());
    session.createProducer(question.getJMSReplyTo()).send(answer);
  }

  void listen() throws Exception {
    BlockingQueue<Message> heard = new LinkedBlockingQueue<>();
    session.createConsumer(named("work")).setMessageListener(heard::add);
    for (int count = 0; count < 2; count++) seen.add(describe(heard.poll(PATIENCE, TimeUnit.MILLISECONDS)));
  }
}
