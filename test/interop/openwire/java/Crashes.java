import java.util.*;
import javax.jms.*;

/** Work that goes on while the broker is killed and started again. The URL is a failover: one. */
public class Crashes extends Client {
  /** Sends single messages and transactions of three until a line arrives, then checks what the queues hold. */
  static void sendThroughout() throws Exception {
    Session single = auto(connect());
    Session batch = connect().createSession(true, Session.SESSION_TRANSACTED);
    MessageProducer singles = single.createProducer(single.createQueue("crash.single"));
    MessageProducer batches = batch.createProducer(batch.createQueue("crash.batch"));
    List<String> sent = new ArrayList<>();
    Set<Integer> committed = new HashSet<>();
    for (int round = 0; !input.ready(); round++) {
      singles.send(single.createTextMessage("" + round));
      sent.add(round + "#1");
      try {
        for (int part = 0; part < 3; part++) batches.send(batch.createTextMessage("" + round));
        batch.commit();
        committed.add(round);
      } catch (TransactionRolledBackException inDoubt) {
        // It may or may not have been applied, but not by half.
      }
      if (round % 20 == 19) say("progress");
    }
    input.readLine();
    say("singles once and in order:", rest("crash.single").equals(sent));
    Map<Integer, Integer> parts = new HashMap<>();
    for (String text : rest("crash.batch")) parts.merge(Integer.parseInt(text.split("#")[0]), 1, Integer::sum);
    say("commits kept:", parts.keySet().containsAll(committed), "parts:", new TreeSet<>(parts.values()));
  }

  /** Moves 300 messages, a transaction each. */
  static void moveThroughout() throws Exception {
    Destination source = fill("crash.in", numbers(300));
    fill("crash.in", "last");
    Session session = connect("prefetchPolicy.all=10", "redeliveryPolicy.initialRedeliveryDelay=0").createSession(true, Session.SESSION_TRANSACTED);
    MessageConsumer consumer = session.createConsumer(source);
    MessageProducer producer = session.createProducer(session.createQueue("crash.out"));
    for (int round = 1; ; round++) {
      String text = text(consumer.receive(60_000));
      if (text.equals("last") || text.equals("nothing")) break;
      try {
        producer.send(session.createTextMessage(text));
        if (round % 100 == 50) {
          say("waiting");
          input.readLine();
        }
        session.commit();
      } catch (TransactionRolledBackException interrupted) {
        // The message comes again.
      }
    }
    session.commit();
    List<String> moved = rest("crash.out");
    say(moved.size(), new HashSet<>(moved).size());
  }
}
