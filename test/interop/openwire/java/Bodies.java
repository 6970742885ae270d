import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.jms.*;

/** Message types, headers and properties. */
public class Bodies extends Client {
  static final String AWKWARD = "gr\u00f6\u00dfe \u20ac \ud83d\udc2a \0 end";

  static String typed(Object value) {
    if (value instanceof byte[]) return "bytes:" + Arrays.toString((byte[]) value);
    return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
  }

  static void everyType() throws Exception {
    Session session = auto(connect("useCompression=" + arguments[0], "trustAllPackages=true"));
    Destination queue = session.createQueue("types." + arguments[0]);
    MessageProducer producer = session.createProducer(queue);
    Object[] values = { true, (byte) -1, (short) 2, 'c', 3, 4L, Long.MAX_VALUE, 0.1f, 6.0, "seven", new byte[] { 8 }, null };
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] { 0, -1, 127 });
    MapMessage map = session.createMapMessage();
    StreamMessage stream = session.createStreamMessage();
    for (int index = 0; index < values.length; index++) {
      map.setObject("k" + index, values[index]);
      stream.writeObject(values[index]);
    }
    String large = AWKWARD.repeat(50_000);
    Message[] sent = { session.createTextMessage(AWKWARD), session.createTextMessage(large), session.createTextMessage(""), session.createTextMessage(),
      bytes, session.createBytesMessage(), map, stream, session.createObjectMessage(new ArrayList<>(List.of(1, "two"))), session.createMessage() };
    for (Message message : sent) producer.send(message);

    MessageConsumer consumer = session.createConsumer(queue);
    say("text", AWKWARD.equals(text(consumer.receive(PATIENCE))), large.equals(text(consumer.receive(PATIENCE))));
    say("empty", typed(text(consumer.receive(PATIENCE))), typed(text(consumer.receive(PATIENCE))));
    say(describeBody(consumer.receive(PATIENCE)), describeBody(consumer.receive(PATIENCE)));
    map = (MapMessage) consumer.receive(PATIENCE);
    stream = (StreamMessage) consumer.receive(PATIENCE);
    for (int index = 0; index < values.length; index++) {
      String[] seen = { typed(values[index]), typed(map.getObject("k" + index)), typed(stream.readObject()) };
      if (new HashSet<>(List.of(seen)).size() > 1) say("changed", Arrays.toString(seen));
    }
    say("object", ((ObjectMessage) consumer.receive(PATIENCE)).getObject());
    say(consumer.receive(PATIENCE).getClass().getSimpleName());
  }

  static void headers() throws Exception {
    Session session = auto(connect());
    Destination queue = session.createQueue("headers");
    Message sent = session.createTextMessage("x");
    Object[] values = { true, (byte) -1, (short) 2, 3, 4L, Long.MIN_VALUE, 0.1f, 6.0, "seven", "long".repeat(20_000) };
    for (int index = 0; index < values.length; index++) sent.setObjectProperty("p" + index, values[index]);
    sent.setJMSCorrelationID("c-1");
    sent.setJMSType("order");
    sent.setJMSReplyTo(session.createTopic("answers"));
    session.createProducer(queue).send(sent, DeliveryMode.NON_PERSISTENT, 7, 600_000);
    Message got = session.createConsumer(queue, "p3 = 3 AND p4 < 5 AND p7 = 6.0 AND JMSType = 'order' AND JMSPriority = 7").receive(PATIENCE);
    for (int index = 0; index < values.length; index++) {
      if (!values[index].equals(got.getObjectProperty("p" + index))) say("changed", typed(values[index]), typed(got.getObjectProperty("p" + index)));
    }
    say(Collections.list(got.getPropertyNames()).size(), "properties");
    say(got.getJMSCorrelationID(), got.getJMSType(), got.getJMSReplyTo(), got.getJMSDestination(), got.getJMSPriority(), got.getJMSDeliveryMode(), got.getJMSRedelivered());
    say(got.getJMSMessageID().equals(sent.getJMSMessageID()), got.getJMSTimestamp() == sent.getJMSTimestamp(), got.getJMSExpiration() == sent.getJMSExpiration());
  }

  static String describeBody(Message message) throws JMSException {
    if (message instanceof TextMessage) return "text:" + text(message);
    if (message instanceof MapMessage) {
      Map<String, String> entries = new TreeMap<>();
      for (Object name : Collections.list(((MapMessage) message).getMapNames())) entries.put((String) name, typed(((MapMessage) message).getObject((String) name)));
      return "map:" + entries;
    }
    byte[] content = new byte[(int) ((BytesMessage) message).getBodyLength()];
    ((BytesMessage) message).readBytes(content);
    return "bytes:" + HexFormat.of().formatHex(content);
  }

  /** DESTINATION COUNT [PROPERTY…]: says "ready", then describes that many messages. */
  static void listen() throws Exception {
    Session session = auto(connect());
    MessageConsumer consumer = session.createConsumer(session.createQueue(arguments[0]));
    say("ready");
    for (int left = Integer.parseInt(arguments[1]); left > 0; left--) {
      Message message = consumer.receive(PATIENCE);
      String line = describeBody(message);
      for (int index = 2; index < arguments.length; index++) line += " " + typed(message.getObjectProperty(arguments[index]));
      say(line);
    }
  }

  /** DESTINATION: sends a compressed text, bytes and a map. */
  static void speak() throws Exception {
    Session session = auto(connect("useCompression=true"));
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes("a\0b".getBytes(StandardCharsets.UTF_8));
    MapMessage map = session.createMapMessage();
    map.setLong("quantity", 7);
    for (Message message : new Message[] { session.createTextMessage("gr\u00f6\u00dfe \ud83d\udc2a"), bytes, map }) {
      message.setIntProperty("lane", 3);
      session.createProducer(session.createQueue(arguments[0])).send(message);
    }
  }
}
