// Runs the calls of jpa-cases.ts on real camel-jpa with Hibernate. The entities are those of test/support/entities.ts.
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.*;
import com.fasterxml.jackson.databind.module.SimpleModule;
import jakarta.persistence.*;
import java.io.*;
import java.math.BigDecimal;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Function;
import org.apache.camel.*;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jpa.*;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.DefaultPollingConsumerPollStrategy;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

public class JpaJudge {
  static final ObjectMapper JSON = new ObjectMapper();
  static final DefaultCamelContext camel = new DefaultCamelContext();
  static TransactionTemplate transactions;

  public static void main(String[] files) throws Exception {
    // A program that is run from its source has a class loader of its own.
    Thread.currentThread().setContextClassLoader(JpaJudge.class.getClassLoader());
    camel.setApplicationContextClassLoader(JpaJudge.class.getClassLoader());
    asText(LocalDate.class, LocalDate::parse, LocalDate::toString);
    asText(LocalDateTime.class, LocalDateTime::parse, DateTimeFormatter.ISO_LOCAL_DATE_TIME::format);
    asText(Instant.class, Instant::parse, Instant::toString);
    JsonNode input = JSON.readTree(new File(files[0]));
    var unit = new PersistenceConfiguration("shop").properties(JSON.convertValue(input.get("properties"), Map.class));
    for (var type : List.of(Customer.class, Purchase.class, Line.class, Job.class, Note.class)) unit.managedClass(type);
    var jpa = new JpaComponent();
    jpa.setEntityManagerFactory(unit.createEntityManagerFactory());
    // Without JTA, Hibernate takes part in Spring's transactions only in this way.
    jpa.setSharedEntityManager(true);
    jpa.setJoinTransaction(false);
    transactions = new TransactionTemplate(new JpaTransactionManager(jpa.getEntityManagerFactory()));
    camel.addComponent("jpa", jpa);
    camel.start();
    var answers = new ArrayList<Object>();
    for (JsonNode call : input.get("calls")) {
      try {
        answers.add(Collections.singletonMap("result", run(call)));
      } catch (Exception error) {
        var classes = new ArrayList<String>();
        for (Throwable cause = error; cause != null; cause = cause.getCause())
          for (Class<?> type = cause.getClass(); type != null; type = type.getSuperclass()) classes.add(type.getSimpleName());
        answers.add(Map.of("failure", error.toString(), "classes", classes));
      }
    }
    JSON.writeValue(new File(files[1]), answers);
    System.exit(0);
  }

  static <T> void asText(Class<T> type, Function<String, T> read, Function<T, String> write) {
    var module = new SimpleModule(type.getName());
    module.addSerializer(type, new JsonSerializer<T>() {
      public void serialize(T value, JsonGenerator out, SerializerProvider all) throws IOException {
        out.writeString(write.apply(value));
      }
    });
    module.addDeserializer(type, new JsonDeserializer<T>() {
      public T deserialize(JsonParser in, DeserializationContext all) throws IOException {
        return read.apply(in.getText());
      }
    });
    JSON.registerModule(module);
  }

  static Object run(JsonNode call) throws Exception {
    String uri = call.get("uri").asText();
    String kind = call.path("kind").asText();
    if (kind.equals("consume")) return consume(uri);
    if (kind.equals("pollEnrich")) return camel.createConsumerTemplate().receiveBody(uri);
    return JSON.valueToTree(transactions.execute(status -> send(uri, call)));
  }

  static Object send(String uri, JsonNode call) {
    Exchange x = camel.createProducerTemplate().send(uri, sent -> {
      sent.getIn().setBody(bodyOf(call.path("body"), call.path("type").asText()));
      if (call.has("parameters")) sent.getIn().setHeader("CamelJpaParameters", parametersOf(call.get("parameters")));
    });
    if (x.getException() != null) throw RuntimeCamelException.wrapRuntimeException(x.getException());
    return x.getMessage().getBody();
  }

  static Map<String, Object> parametersOf(JsonNode written) {
    Map<String, Object> parameters = JSON.convertValue(written, Map.class);
    parameters.computeIfPresent("state", (name, value) -> State.valueOf((String) value));
    return parameters;
  }

  static Object bodyOf(JsonNode body, String type) throws Exception {
    if (type.isEmpty()) return body.isNumber() ? (Object) body.asLong() : body.asText();
    if (body.isArray()) {
      var items = new ArrayList<Object>();
      for (JsonNode item : body) items.add(bodyOf(item, type));
      return items;
    }
    Object entity = JSON.convertValue(body, Class.forName(type));
    if (entity instanceof Purchase order) for (Line line : order.lines) line.order = order;
    return entity;
  }

  /** The bodies of one poll. */
  static Object consume(String uri) throws Exception {
    var bodies = new CopyOnWriteArrayList<Object>();
    var polled = new CompletableFuture<Void>();
    var endpoint = camel.getEndpoint(uri + "&initialDelay=0&repeatCount=1", JpaEndpoint.class);
    endpoint.setPollStrategy(new DefaultPollingConsumerPollStrategy() {
      @Override
      public void commit(Consumer consumer, Endpoint from, int count) {
        polled.complete(null);
      }

      @Override
      public boolean rollback(Consumer consumer, Endpoint from, int retries, Exception error) {
        polled.completeExceptionally(error);
        return false;
      }
    });
    camel.addRoutes(new RouteBuilder() {
      public void configure() {
        from(endpoint).process(x -> bodies.add(JSON.valueToTree(x.getIn().getBody())));
      }
    });
    polled.get(30, TimeUnit.SECONDS);
    return bodies;
  }
}

enum State { NEW, PAID, SENT }

enum Priority { LOW, HIGH }

@MappedSuperclass
class Stamped {
  public String origin;

  @PrePersist
  void stamp() {
    if (origin == null) origin = "route";
  }
}

@Embeddable
class Address {
  public String street;
  public String city;
}

@Entity
class Customer {
  @Id @Column(length = 10) public String code;
  @Column(nullable = false) public String name;
  public boolean vip;
  @Embedded @AttributeOverride(name = "city", column = @Column(name = "town")) public Address address;
  @JsonIgnore @OneToMany(mappedBy = "customer") public List<Purchase> orders;
}

@Entity(name = "Order")
@Table(name = "orders")
@NamedQuery(name = "inState", query = "select o from Order o where o.state = :state order by o.id")
class Purchase extends Stamped {
  @Id @GeneratedValue public Long id;
  @Version public int version;
  @Enumerated(EnumType.STRING) public State state;
  public Priority priority;
  @Column(precision = 20, scale = 2) public BigDecimal total;
  public LocalDate due;
  @Column(name = "placed_at") public LocalDateTime placed;
  @ManyToOne public Customer customer;

  @OneToMany(mappedBy = "order", cascade = CascadeType.ALL, orphanRemoval = true, fetch = FetchType.EAGER)
  @OrderBy("sku")
  public List<Line> lines;
}

@Entity
@Table(name = "order_line")
class Line {
  @Id @GeneratedValue(strategy = GenerationType.IDENTITY) public long id;
  @Column(nullable = false) public String sku;
  public int quantity;
  @JsonIgnore @ManyToOne(optional = false) public Purchase order;
}

@Entity
class Job {
  @Id public int id;
  public String name;
  public String step;

  @PreConsumed
  public void take() {
    step = "taken";
  }

  @Consumed
  public void finish() {
    step += " and done";
  }
}

@Entity
class Note {
  @Id @GeneratedValue(strategy = GenerationType.IDENTITY) public long id;
  public String text;
  public Instant written;
}
