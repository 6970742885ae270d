import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** The matrix's OpenWire side. Arguments: "URL send TOPIC", or "URL receive QUEUE COUNT", which prints a line of JSON a message. */
public class Matrix {
  public static void main(String[] arguments) throws Exception {
    Connection connection = new ActiveMQConnectionFactory(arguments[0]).createConnection();
    connection.start();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    if (arguments[1].equals("send")) send(session, session.createProducer(session.createTopic(arguments[2])));
    else receive(session.createConsumer(session.createQueue(arguments[2])), Integer.parseInt(arguments[3]));
    connection.close();
  }

  static void send(Session session, MessageProducer producer) throws JMSException {
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(HexFormat.of().parseHex("00ff800a"));
    for (Message message : new Message[] {session.createTextMessage("größe 😀"), bytes}) {
      message.setStringProperty("sender", "OpenWire");
      message.setStringProperty("city", "Zürich");
      message.setIntProperty("count", 70000);
      message.setLongProperty("big", 1L << 40);
      message.setDoubleProperty("price", 1.5);
      message.setBooleanProperty("urgent", true);
      producer.send(message);
    }
  }

  static void receive(MessageConsumer consumer, int count) throws JMSException {
    for (int index = 0; index < count; index++) {
      Message message = consumer.receive(30_000);
      boolean text = message instanceof TextMessage;
      byte[] body = text ? ((TextMessage) message).getText().getBytes(StandardCharsets.UTF_8) : new byte[(int) ((BytesMessage) message).getBodyLength()];
      if (!text) ((BytesMessage) message).readBytes(body);
      StringBuilder properties = new StringBuilder();
      for (String name : new String[] {"sender", "city", "count", "big", "price", "urgent"}) {
        Object value = message.getObjectProperty(name);
        properties.append(",\"" + name + "\":" + (value instanceof String ? "\"" + value + "\"" : value));
      }
      System.out.println("{\"text\":" + text + ",\"hex\":\"" + HexFormat.of().formatHex(body) + "\",\"properties\":{" + properties.substring(1) + "}}");
    }
  }
}
