import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQSession;

/** Acknowledgement modes, transactions and redelivery. */
public class Settling extends Client {
  static final String[] QUICK_RETRIES = { "redeliveryPolicy.initialRedeliveryDelay=0", "redeliveryPolicy.redeliveryDelay=0" };

  /** Each mode must get through many times its prefetch, and leave nothing behind. */
  static void modes() throws Exception {
    int[] modes = { Session.AUTO_ACKNOWLEDGE, Session.AUTO_ACKNOWLEDGE, Session.DUPS_OK_ACKNOWLEDGE, Session.CLIENT_ACKNOWLEDGE, Session.SESSION_TRANSACTED };
    for (int index = 0; index < modes.length; index++) {
      Destination queue = fill("modes" + index, numbers(50));
      Connection connection = connect("prefetchPolicy.all=4", "optimizeAcknowledge=" + (index == 1));
      Session session = connection.createSession(modes[index] == Session.SESSION_TRANSACTED, modes[index]);
      MessageConsumer consumer = session.createConsumer(queue);
      boolean inOrder = take(consumer, 49).equals(List.of(numbers(49)));
      consumer.receive(PATIENCE).acknowledge();
      if (session.getTransacted()) session.commit();
      connection.close();
      say(inOrder, rest("modes" + index));
    }
  }

  static void individual() throws Exception {
    Connection connection = connect();
    MessageConsumer consumer = connection.createSession(false, ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE).createConsumer(fill("individual", "a", "b", "c", "d"));
    consumer.receive(PATIENCE);
    consumer.receive(PATIENCE).acknowledge();
    consumer.receive(PATIENCE);
    connection.close();
    say(new TreeSet<>(rest("individual")));
  }

  static void recover() throws Exception {
    Session session = connect(QUICK_RETRIES).createSession(false, Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(fill("recover", "a", "b"));
    take(consumer, 2);
    session.recover();
    say(counted(consumer.receive(PATIENCE)));
    Message last = consumer.receive(PATIENCE);
    last.acknowledge();
    session.close();
    say(counted(last), rest("recover"));
  }

  static void transactedSend() throws Exception {
    Session session = connect().createSession(true, Session.SESSION_TRANSACTED);
    Destination queue = session.createQueue("transacted");
    send(session, queue, "dropped");
    session.rollback();
    send(session, queue, "a", "b");
    say("before", rest("transacted"));
    session.commit();
    say("after", rest("transacted"));
    send(session, queue, "abandoned");
    session.close();
    say("closed", rest("transacted"));
  }

  static void transactedMove() throws Exception {
    Session session = connect(QUICK_RETRIES).createSession(true, Session.SESSION_TRANSACTED);
    MessageConsumer consumer = session.createConsumer(fill("move.in", "a", "b"));
    for (boolean keep : new boolean[] { false, true, true }) {
      send(session, session.createQueue("move.out"), counted(consumer.receive(PATIENCE)));
      if (keep) session.commit();
      else session.rollback();
    }
    session.close();
    say(rest("move.in"), rest("move.out"));
  }

  static void poison() throws Exception {
    Session session = connect(QUICK_RETRIES).createSession(true, Session.SESSION_TRANSACTED);
    MessageConsumer consumer = session.createConsumer(fill("poison", "bad", "good"));
    List<String> seen = new ArrayList<>();
    for (Message message; text(message = consumer.receive(PATIENCE)).equals("bad"); session.rollback()) seen.add(counted(message));
    session.commit();
    say(seen);
    Message dead = auto(connect()).createConsumer(session.createQueue("ActiveMQ.DLQ")).receive(PATIENCE);
    say(text(dead), ((org.apache.activemq.command.Message) dead).getOriginalDestination(), dead.getStringProperty("dlqDeliveryFailureCause").contains("exceeds"));
  }

  static void failingListener() throws Exception {
    BlockingQueue<String> seen = new LinkedBlockingQueue<>();
    Connection connection = connect(QUICK_RETRIES);
    auto(connection).createConsumer(fill("listener", "a")).setMessageListener(message -> {
      try {
        seen.add(counted(message));
        if (message.getIntProperty("JMSXDeliveryCount") < 3) throw new IllegalArgumentException("not yet");
      } catch (JMSException failure) {
        seen.add(failure.toString());
      }
    });
    say(seen.poll(20, TimeUnit.SECONDS), seen.poll(20, TimeUnit.SECONDS), seen.poll(20, TimeUnit.SECONDS));
    connection.close();
    say(rest("listener"));
  }

  /** The count goes on from one consumer to the next, and spares what was only prefetched. */
  static void countAcrossConsumers() throws Exception {
    Destination queue = fill("count", "a", "b");
    for (int round = 0; round < 2; round++) {
      Session session = connect(QUICK_RETRIES).createSession(true, Session.SESSION_TRANSACTED);
      MessageConsumer consumer = session.createConsumer(queue);
      say(counted(consumer.receive(PATIENCE)));
      session.rollback();
      say(counted(consumer.receive(PATIENCE)));
      session.rollback();
      session.close();
    }
    say(new TreeSet<>(rest("count")));
  }

  /** As Spring's listener container does without caching: a new consumer for each try, and no limit of its own. */
  static void endlessRefusal() throws Exception {
    Destination queue = fill("refused", "bad", "good");
    Connection connection = connect("redeliveryPolicy.maximumRedeliveries=-1");
    List<String> seen = new ArrayList<>();
    while (!seen.contains("good#1") && seen.size() < 20) {
      Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
      seen.add(counted(session.createConsumer(queue).receive(PATIENCE)));
      session.close();
    }
    say(seen, take(auto(connection).createConsumer(new org.apache.activemq.command.ActiveMQQueue("ActiveMQ.DLQ")), 1));
  }

  /** Fills the store, alone and in a transaction, then drains it and sends again. */
  static void full() throws Exception {
    Session session = auto(connect());
    Destination queue = session.createQueue("full");
    String large = "x".repeat(100_000);
    int sent = 0;
    String outcome;
    while ((outcome = refusal(() -> send(session, queue, large))).equals("accepted")) sent++;
    Session transacted = connect().createSession(true, Session.SESSION_TRANSACTED);
    send(transacted, queue, large, large);
    say(outcome, refusal(transacted::commit));
    MessageConsumer consumer = session.createConsumer(queue);
    say(new HashSet<>(take(consumer, sent)).equals(Set.of(large)));
    consumer.close();
    say(rest("full"));
  }

  static void expiry() throws Exception {
    Session session = auto(connect());
    Destination queue = session.createQueue("expiry");
    MessageConsumer consumer = session.createConsumer(queue);
    Message brief = session.createTextMessage("stale");
    session.createProducer(queue).send(brief, DeliveryMode.PERSISTENT, 4, 200);
    send(session, queue, "fresh");
    Thread.sleep(Math.max(0, brief.getJMSExpiration() + 5 - System.currentTimeMillis()));
    say(take(consumer, 1), take(session.createConsumer(session.createQueue("ActiveMQ.DLQ")), 1));
  }
}
