import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Sends a message of each type, keeps a durable subscription, and holds one message without acknowledging it. */
public class Till {
  public static void main(String[] arguments) throws Exception {
    Connection connection = new ActiveMQConnectionFactory(arguments[0]).createConnection();
    connection.setClientID(arguments[1]);
    connection.setExceptionListener(failure -> System.out.println("closed: " + failure.getMessage()));
    connection.start();
    Session session = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);

    TextMessage text = session.createTextMessage("Größe 🐪");
    text.setJMSCorrelationID("order-7");
    text.setLongProperty("serial", 9007199254740993L);
    MapMessage map = session.createMapMessage();
    map.setLong("quantity", 9007199254740993L);
    map.setBytes("seal", new byte[] {0, -1});
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] {0, -1, 127});
    StreamMessage stream = session.createStreamMessage();
    stream.writeString("tea");
    stream.writeInt(2);
    MessageProducer sales = session.createProducer(session.createQueue(arguments[1] + ".sales"));
    for (Message message : new Message[] {text, map, bytes, stream, session.createObjectMessage("boxed"), session.createMessage()})
      sales.send(message);

    session.createDurableSubscriber(session.createTopic("prices"), "price-list");
    session.createConsumer(session.createQueue(arguments[1] + ".work")).receive();
    System.out.println("holding");
    System.in.read();
  }
}
