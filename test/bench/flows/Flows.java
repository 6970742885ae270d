import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.dataformat.xml.XmlMapper;
import com.fasterxml.jackson.dataformat.xml.annotation.JacksonXmlElementWrapper;
import com.zaxxer.hikari.HikariDataSource;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.atomic.LongAdder;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.DestinationInterceptor;
import org.apache.activemq.broker.region.policy.*;
import org.apache.activemq.broker.region.virtual.*;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;
import org.apache.camel.*;
import org.apache.camel.component.http.HttpComponent;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.component.netty.http.NettyHttpComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.spi.DataFormat;
import org.apache.camel.support.service.ServiceSupport;
import org.apache.camel.xml.in.ModelParser;
import org.messaginghub.pooled.jms.JmsPoolConnectionFactory;

/** JDBC_URL: runs routes.xml of the current folder in Camel, with ActiveMQ embedded, until it is ended. */
public class Flows {
  /** More than there are callers, so that none waits for a thread or a connection. */
  static final int THREADS = 64;

  public record Customer(String name, String tier) {}
  public record Item(String sku, String name, int qty, int cents) {}
  public record Order(int id, Customer customer, List<Item> items) {}
  public record Line(String article, int count, int amount) {}
  public record Invoice(String ref, String to, boolean express, List<Line> lines, int total) {}

  public static class Tally implements Processor {
    final LongAdder count = new LongAdder();

    public void process(Exchange exchange) {
      count.increment();
    }

    public String total() {
      return count.toString();
    }
  }

  public record Rows(@JacksonXmlElementWrapper(useWrapping = false) Iterator<?> article) {}

  /** The call that camel-jacksonxml makes, with the names of the root and the items that it has no options for. */
  static class Articles extends ServiceSupport implements DataFormat {
    final ObjectWriter writer = new XmlMapper().writer().withRootName("articles");

    public void marshal(Exchange exchange, Object body, OutputStream bytes) throws Exception {
      writer.writeValue(bytes, new Rows((Iterator<?>) body));
    }

    public Object unmarshal(Exchange exchange, InputStream bytes) {
      throw new UnsupportedOperationException();
    }
  }

  static void readTimings(Exchange exchange) {
    var rows = new ArrayList<List<String>>();
    for (String line : exchange.getMessage().getBody(String.class).split("\n")) {
      String[] words = line.substring(line.indexOf("[]: ") + 4).split(" ");
      rows.add(List.of(words[0], words[1], words[2], words[3], words[4], words[5], words[7], words[10]));
    }
    exchange.getMessage().setBody(rows);
  }

  static void pickColumns(Exchange exchange) {
    var order = exchange.getMessage().getBody(Order.class);
    exchange.getMessage().setBody(Map.of("id", order.id, "customer", order.customer.name, "tier", order.customer.tier));
  }

  static void makeInvoice(Exchange exchange) {
    var order = exchange.getMessage().getBody(Order.class);
    var lines = new ArrayList<Line>();
    int total = 0;
    for (var item : order.items) {
      lines.add(new Line(item.sku, item.qty, item.qty * item.cents));
      total += item.qty * item.cents;
    }
    boolean express = order.customer.tier.equals("gold");
    exchange.getMessage().setBody(new Invoice("INV-" + order.id, order.customer.name, express, lines, total));
  }

  static void startBroker() throws Exception {
    var store = new KahaDBPersistenceAdapter();
    store.setDirectory(new File("kahadb"));
    store.setPreallocationStrategy("zeros");
    store.setPreallocationScope("entire_journal_async");
    store.setIndexWriteBatchSize(10_000);
    // Or one thread stores the messages, each with a flush of its own.
    store.setConcurrentStoreAndDispatchQueues(false);
    var policy = new PolicyEntry();
    policy.setOptimizedDispatch(true);
    policy.setEnableAudit(false);
    var policies = new PolicyMap();
    policies.setDefaultEntry(policy);
    var topic = new VirtualTopic();
    topic.setName("prices");
    topic.setPrefix("Desk.*.");
    topic.setSelectorAware(true);
    // One flush for all the queues.
    topic.setTransactedSend(true);
    var interceptor = new VirtualDestinationInterceptor();
    interceptor.setVirtualDestinations(new VirtualDestination[] {topic});
    var broker = new BrokerService();
    broker.setUseJmx(false);
    broker.setAdvisorySupport(false);
    broker.setPersistenceAdapter(store);
    broker.setDestinationPolicy(policies);
    broker.setDestinationInterceptors(new DestinationInterceptor[] {interceptor});
    broker.start();
  }

  static JmsComponent jms() {
    var connections = new ActiveMQConnectionFactory("vm://localhost?create=false&async=false");
    connections.setCopyMessageOnSend(false);
    connections.setWatchTopicAdvisories(false);
    connections.setAlwaysSessionAsync(false);
    connections.setDispatchAsync(false);
    var pool = new JmsPoolConnectionFactory();
    pool.setConnectionFactory(connections);
    pool.setMaxConnections(8);
    // With Camel's default, a message is acknowledged before its route has run.
    var jms = JmsComponent.jmsComponentClientAcknowledge(pool);
    jms.getConfiguration().setCacheLevelName("CACHE_CONSUMER");
    return jms;
  }

  public static void main(String[] words) throws Exception {
    startBroker();
    var database = new HikariDataSource();
    database.setJdbcUrl(words[0] + "&reWriteBatchedInserts=true&stringtype=unspecified");
    database.setMaximumPoolSize(THREADS);
    var camel = new DefaultCamelContext();
    camel.setStreamCaching(false);
    camel.addComponent("jms", jms());
    camel.getComponent("netty-http", NettyHttpComponent.class).setMaximumPoolSize(THREADS);
    var client = camel.getComponent("http", HttpComponent.class);
    client.setConnectionsPerRoute(THREADS);
    client.setCookieManagementDisabled(true);
    client.setAuthCachingDisabled(true);
    client.setContentCompressionDisabled(true);
    client.setConnectionStateDisabled(true);
    var registry = camel.getRegistry();
    registry.bind("db", database);
    registry.bind("tally", new Tally());
    registry.bind("articles", new Articles());
    registry.bind("timings", (Processor) Flows::readTimings);
    registry.bind("columns", (Processor) Flows::pickColumns);
    registry.bind("invoices", (Processor) Flows::makeInvoice);
    var parser = new ModelParser(new FileReader("routes.xml", StandardCharsets.UTF_8), "http://camel.apache.org/schema/spring");
    camel.addRouteDefinitions(parser.parseRoutesDefinition().orElseThrow().getRoutes());
    camel.start();
    System.out.println("ready");
    Thread.currentThread().join();
  }
}
