import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Reads lines of "Class.scenario URL [ARGUMENT…]", runs each and prints what it saw, then "done" or "failed". */
public class Client {
  static final long PATIENCE = 20_000;
  static final BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
  static final List<Connection> opened = new ArrayList<>();
  static String url;
  static String[] arguments;

  public static void main(String[] ignored) throws Exception {
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      String[] name = words[0].split("\\.");
      url = words[1];
      arguments = Arrays.copyOfRange(words, 2, words.length);
      String outcome = "done";
      try {
        Method scenario = Class.forName(name[0]).getDeclaredMethod(name[1]);
        scenario.invoke(null);
      } catch (InvocationTargetException failure) {
        outcome = "failed " + failure.getCause();
      }
      for (Connection connection : opened) {
        try {
          connection.close();
        } catch (JMSException broken) {
          // The scenario has reported it.
        }
      }
      opened.clear();
      say(outcome);
    }
    System.exit(0);
  }

  static void say(Object... parts) {
    StringJoiner line = new StringJoiner(" ");
    for (Object part : parts) line.add(String.valueOf(part));
    System.out.println(line);
  }

  static Connection connect(String... options) throws JMSException {
    String query = options.length == 0 ? "" : (url.contains("?") ? "&jms." : "?jms.") + String.join("&jms.", options);
    Connection connection = new ActiveMQConnectionFactory(url + query).createConnection();
    opened.add(connection);
    connection.start();
    return connection;
  }

  static Session auto(Connection connection) throws JMSException {
    return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  static void send(Session session, Destination destination, String... texts) throws JMSException {
    MessageProducer producer = session.createProducer(destination);
    for (String text : texts) producer.send(session.createTextMessage(text));
    producer.close();
  }

  /** Sends on a connection of its own. */
  static javax.jms.Queue fill(String name, String... texts) throws JMSException {
    Session session = auto(connect());
    javax.jms.Queue queue = session.createQueue(name);
    send(session, queue, texts);
    return queue;
  }

  static String text(Message message) throws JMSException {
    return message == null ? "nothing" : ((TextMessage) message).getText();
  }

  /** The text and the number of the delivery. */
  static String counted(Message message) throws JMSException {
    return message == null ? "nothing" : text(message) + "#" + message.getIntProperty("JMSXDeliveryCount");
  }

  static List<String> take(MessageConsumer consumer, int count) throws JMSException {
    List<String> texts = new ArrayList<>();
    while (texts.size() < count) texts.add(text(consumer.receive(PATIENCE)));
    return texts;
  }

  /** Takes what a queue holds, up to a marker sent now, so that an empty queue needs no waiting. */
  static List<String> rest(String name) throws JMSException {
    javax.jms.Queue queue = fill(name, "end");
    MessageConsumer consumer = auto(connect()).createConsumer(queue);
    List<String> texts = new ArrayList<>();
    for (Message message; !text(message = consumer.receive(PATIENCE)).equals("end") && message != null; ) texts.add(counted(message));
    consumer.close();
    return texts;
  }

  static String[] numbers(int count) {
    String[] texts = new String[count];
    for (int index = 0; index < count; index++) texts[index] = String.valueOf(index);
    return texts;
  }

  interface Attempt {
    void run() throws Exception;
  }

  static String refusal(Attempt attempt) {
    try {
      attempt.run();
      return "accepted";
    } catch (Exception failure) {
      return failure.getClass().getSimpleName();
    }
  }
}
