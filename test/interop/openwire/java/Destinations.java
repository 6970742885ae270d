import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Kinds of destinations and of consumers. */
public class Destinations extends Client {
  static void requestReply() throws Exception {
    Connection asking = connect();
    Session asker = auto(asking);
    TemporaryQueue early = asker.createTemporaryQueue();
    Connection answering = connect();
    Session answerer = auto(answering);
    Destination service = asker.createQueue("service");
    MessageConsumer requests = answerer.createConsumer(service);
    for (Destination replies : new Destination[] { early, asker.createTemporaryTopic() }) {
      MessageConsumer consumer = asker.createConsumer(replies);
      Message request = asker.createTextMessage("ping");
      request.setJMSReplyTo(replies);
      asker.createProducer(service).send(request);
      Destination back = requests.receive(PATIENCE).getJMSReplyTo();
      while (((ActiveMQConnection) answering).isDeleted((org.apache.activemq.command.ActiveMQDestination) back)) Thread.sleep(5);
      send(answerer, back, "pong");
      say(take(consumer, 1), "stranger:", refusal(() -> answerer.createConsumer(back)));
      consumer.close();
    }
    early.delete();
    while (!((ActiveMQConnection) answering).isDeleted((org.apache.activemq.command.ActiveMQDestination) early)) Thread.sleep(5);
    say("deleted:", refusal(() -> send(answerer, early, "late")).matches(".*Destination.*Exception"));
  }

  static void browse() throws Exception {
    javax.jms.Queue queue = fill("browse", numbers(30));
    for (int prefetch : new int[] { 500, 4, 0 }) {
      Session session = auto(connect("prefetchPolicy.all=" + prefetch));
      List<String> seen = new ArrayList<>();
      for (Object message : Collections.list(session.createBrowser(queue).getEnumeration())) seen.add(text((Message) message));
      say(seen.equals(List.of(numbers(30))), session.createBrowser(queue, "missing = 1").getEnumeration().hasMoreElements());
    }
    say(rest("browse").size());
  }

  static void pull() throws Exception {
    Destination queue = fill("pull");
    MessageConsumer first = auto(connect("prefetchPolicy.all=0")).createConsumer(queue);
    MessageConsumer second = auto(connect("prefetchPolicy.all=0")).createConsumer(queue);
    say(text(first.receiveNoWait()), text(first.receive(50)));
    fill("pull", "a", "b", "c");
    say(text(second.receive(PATIENCE)), text(first.receive()), text(second.receiveNoWait()), text(second.receiveNoWait()));
  }

  static void durable() throws Exception {
    Session publisher = auto(connect());
    Topic topic = publisher.createTopic("news");
    Connection away = connect("clientID=reader");
    auto(away).createDurableSubscriber(topic, "all");
    say("same id:", refusal(() -> connect("clientID=reader")));
    away.close();
    send(publisher, topic, "a", "b");
    Session back = auto(connect("clientID=reader"));
    MessageConsumer consumer = back.createDurableSubscriber(topic, "all");
    say(take(consumer, 2));
    consumer.close();
    send(publisher, topic, "lost");
    back.unsubscribe("all");
    say("twice:", refusal(() -> back.unsubscribe("all")));
    consumer = back.createDurableSubscriber(topic, "all");
    send(publisher, topic, "c");
    say(take(consumer, 1));
  }

  static void topics() throws Exception {
    Session session = auto(connect());
    MessageConsumer wildcard = session.createConsumer(session.createTopic("prices.>"));
    MessageConsumer others = session.createConsumer(session.createTopic("prices.eu"), null, true);
    send(session, session.createTopic("prices.eu"), "own");
    send(auto(connect()), session.createTopic("prices.eu"), "foreign");
    say(take(wildcard, 2), take(others, 1), "selector:", refusal(() -> session.createConsumer(session.createTopic("prices.eu"), "a = = 1")));
  }

  static void composite() throws Exception {
    Session session = auto(connect());
    MessageConsumer subscriber = session.createConsumer(session.createTopic("wide.c"));
    send(session, session.createQueue("wide.a,wide.b,topic://wide.c"), "x");
    MessageConsumer both = session.createConsumer(session.createQueue("wide.a,wide.b"));
    Set<String> sources = new TreeSet<>();
    for (MessageConsumer consumer : List.of(both, both, subscriber)) sources.add(consumer.receive(PATIENCE).getJMSDestination().toString());
    both.close();
    say(sources, rest("wide.a"), rest("wide.b"));
  }

  static void exclusive() throws Exception {
    Session session = auto(connect());
    MessageConsumer first = session.createConsumer(session.createQueue("sole?consumer.exclusive=true"));
    MessageConsumer second = session.createConsumer(session.createQueue("sole?consumer.exclusive=true"));
    fill("sole", "a", "b", "c", "d");
    say(take(first, 3));
    first.close();
    say(take(second, 1));
  }

  static void groups() throws Exception {
    Session session = auto(connect());
    Destination queue = session.createQueue("groups");
    List<MessageConsumer> consumers = List.of(session.createConsumer(queue), session.createConsumer(queue));
    for (String name : new String[] { "a1", "b1", "b2", "a2" }) {
      Message message = session.createTextMessage(name);
      message.setStringProperty("JMSXGroupID", name.substring(0, 1));
      session.createProducer(queue).send(message);
    }
    Set<String> seen = new TreeSet<>();
    for (MessageConsumer consumer : consumers) {
      Message first = consumer.receive(PATIENCE);
      Message second = consumer.receive(PATIENCE);
      seen.add(first.getStringProperty("JMSXGroupID") + ":" + text(first) + text(second)
        + ":" + first.getBooleanProperty("JMSXGroupFirstForConsumer") + ":" + second.getBooleanProperty("JMSXGroupFirstForConsumer"));
    }
    say(seen);
  }

  static void scheduled() throws Exception {
    Session session = auto(connect());
    Destination queue = session.createQueue("scheduled");
    Message later = session.createTextMessage("later");
    later.setLongProperty("AMQ_SCHEDULED_DELAY", 300);
    session.createProducer(queue).send(later);
    String text = text(session.createConsumer(queue).receive(PATIENCE));
    say(text, System.currentTimeMillis() - later.getJMSTimestamp() >= 295);
  }

  static void producerWindow() throws Exception {
    Session session = auto(connect("useAsyncSend=true", "producerWindowSize=4096"));
    Destination queue = session.createQueue("window");
    send(session, queue, numbers(200));
    say(take(session.createConsumer(queue), 200).equals(List.of(numbers(200))));
  }

  static void keepAlive() throws Exception {
    url += "?wireFormat.maxInactivityDuration=1500&wireFormat.maxInactivityDurationInitalDelay=100";
    Session session = auto(connect());
    Destination queue = session.createQueue("idle");
    MessageConsumer consumer = session.createConsumer(queue);
    say(text(consumer.receive(3500)));
    send(session, queue, "awake");
    say(take(consumer, 1));
  }

  static void priorityAndDestroy() throws Exception {
    Connection connection = connect();
    Session session = auto(connection);
    MessageConsumer low = session.createConsumer(session.createQueue("ranked"));
    MessageConsumer high = session.createConsumer(session.createQueue("ranked?consumer.priority=5"));
    org.apache.activemq.command.ActiveMQDestination queue = (org.apache.activemq.command.ActiveMQDestination) fill("ranked", "a", "b", "c");
    say(take(high, 2), "in use:", refusal(() -> ((ActiveMQConnection) connection).destroyDestination(queue)));
    low.close();
    high.close();
    ((ActiveMQConnection) connection).destroyDestination(queue);
    say(rest("ranked"));
  }

  static void blob() throws Exception {
    org.apache.activemq.ActiveMQSession session = (org.apache.activemq.ActiveMQSession) auto(connect());
    Destination queue = session.createQueue("blob");
    session.createProducer(queue).send(session.createBlobMessage(new java.net.URL("file:/scans/7.pdf")));
    say(((org.apache.activemq.BlobMessage) session.createConsumer(queue).receive(PATIENCE)).getURL());
  }

  static void olderVersion() throws Exception {
    url += "?wireFormat.version=9";
    say(take(auto(connect()).createConsumer(fill("older", "a")), 1));
  }

  static void retroactive() throws Exception {
    Session session = auto(connect("useRetroactiveConsumer=true"));
    Topic topic = session.createTopic("recent.quotes");
    send(session, topic, "a", "b", "c");
    say(take(session.createConsumer(topic), 2));
  }

  /** One transacted session, a consumer with a selector and one without, and two prices. */
  static void virtualTopic() throws Exception {
    Session session = connect().createSession(true, Session.SESSION_TRANSACTED);
    BlockingQueue<String> seen = new LinkedBlockingQueue<>();
    for (String[] group : new String[][] { { "MKT", "Market = '100'" }, { "GEN", null } }) {
      session.createConsumer(session.createQueue("VTCON." + group[0] + ".MF.PRICE.CHANGE.TP01"), group[1]).setMessageListener(message -> {
        try {
          session.commit();
          seen.add(group[0] + " got " + text(message));
        } catch (JMSException failure) {
          seen.add(failure.toString());
        }
      });
    }
    Session publisher = connect().createSession(true, Session.SESSION_TRANSACTED);
    MessageProducer producer = publisher.createProducer(publisher.createTopic("MF.PRICE.CHANGE.TP01"));
    for (String market : new String[] { "100", "200" }) {
      Message price = publisher.createTextMessage("price " + market);
      price.setStringProperty("Market", market);
      producer.send(price);
    }
    publisher.commit();
    Set<String> all = new TreeSet<>();
    for (int count = 0; count < 3; count++) all.add(String.valueOf(seen.poll(20, TimeUnit.SECONDS)));
    say(all);
    session.close();
    say("stranded:", rest("VTCON.MKT.MF.PRICE.CHANGE.TP01"));
  }

  static void xa() throws Exception {
    XAConnection connection = new org.apache.activemq.ActiveMQXAConnectionFactory(url).createXAConnection();
    opened.add(connection);
    try {
      connection.createXASession().getXAResource().recover(javax.transaction.xa.XAResource.TMSTARTRSCAN);
    } catch (javax.transaction.xa.XAException failure) {
      say(failure.getMessage());
    }
  }

  /** USER PASSWORD QUEUE */
  static void login() throws Exception {
    Connection connection = new ActiveMQConnectionFactory(url).createConnection(arguments[0], arguments[1]);
    opened.add(connection);
    say(refusal(() -> {
      connection.start();
      Session session = auto(connection);
      send(session, session.createQueue(arguments[2]), "x");
    }));
  }
}
