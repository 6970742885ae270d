import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.StringReader;
import java.time.Instant;
import java.util.*;
import org.apache.camel.*;
import org.apache.camel.component.activemq.ActiveMQComponent;
import org.apache.camel.component.mock.MockEndpoint;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.PluginHelper;
import org.apache.camel.support.ResourceHelper;
import org.apache.camel.xml.in.ModelParser;
import org.quartz.CronExpression;

/** Runs the cases in one JSON file on Camel, and writes what it saw to another. */
public class Judge {
  record Message(Object body, Map<String, Object> headers, Map<String, Object> properties) {}

  record Case(String xml, String yaml, List<Message> send, List<String> mocks, Map<String, Integer> awaited) {}

  record Schedule(String cron, String zone, String from, int count) {}

  record Input(Map<String, String> properties, List<Case> cases, List<Schedule> schedules) {}

  /** The bean that the cases call. */
  public static class Tools {
    public String shout(String body) {
      return body.toUpperCase();
    }

    public String join(String first, String second) {
      return first + "+" + second;
    }

    public void nothing(String body) {}

    public boolean isLong(String body) {
      return body.length() > 3;
    }
  }

  private static final String NAMESPACE = "http://camel.apache.org/schema/spring";
  private static final long PATIENCE_MS = 10_000;

  private final DefaultCamelContext camel = new DefaultCamelContext();
  private ProducerTemplate template;

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Input input = json.readValue(new File(arguments[0]), Input.class);
    Judge judge = new Judge();
    judge.start(input.properties());
    List<Object> results = new ArrayList<>();
    for (Case one : input.cases()) results.add(judge.run(one));
    List<Object> firings = input.schedules().stream().map(Judge::firings).toList();
    json.writeValue(new File(arguments[1]), Map.of("results", results, "firings", firings, "constants", constants()));
    Runtime.getRuntime().halt(0);
  }

  private static Map<String, Object> constants() throws IllegalAccessException {
    Map<String, Object> constants = new HashMap<>();
    for (var field : Exchange.class.getFields()) constants.put(field.getName(), field.get(null));
    return constants;
  }

  private static Object firings(Schedule schedule) {
    try {
      CronExpression cron = new CronExpression(schedule.cron());
      cron.setTimeZone(TimeZone.getTimeZone(schedule.zone()));
      List<String> times = new ArrayList<>();
      Date time = cron.getNextValidTimeAfter(Date.from(Instant.parse(schedule.from())));
      while (time != null && times.size() < schedule.count()) {
        times.add(time.toInstant().toString());
        time = cron.getNextValidTimeAfter(time);
      }
      return times;
    } catch (java.text.ParseException refused) {
      return "refused";
    }
  }

  private void start(Map<String, String> properties) throws Exception {
    properties.forEach(camel.getPropertiesComponent()::addInitialProperty);
    camel.getRegistry().bind("tools", new Tools());
    if (properties.containsKey("hl7"))
      for (String name : List.of("AckExpression", "HL7MLLPNettyDecoderFactory", "HL7MLLPNettyEncoderFactory", "HL7MLLPCodec"))
        camel.getRegistry().bind(name, Class.forName("org.apache.camel.component.hl7." + name).getConstructor().newInstance());
    if (properties.containsKey("database")) {
      var database = new org.postgresql.ds.PGSimpleDataSource();
      database.setUrl(properties.get("database"));
      camel.getRegistry().bind("db", database);
      var broker = camel.getComponent("activemq", ActiveMQComponent.class);
      broker.setBrokerURL(properties.get("broker"));
      broker.setUsePooledConnection(false);
    }
    camel.addService(new org.apache.camel.saga.InMemorySagaService());
    camel.setAllowUseOriginalMessage(true);
    camel.setStreamCaching(true);
    camel.start();
    template = camel.createProducerTemplate();
  }

  /** Camel's parser reads transformers and validators, though not among routes. */
  private class TypeHandlers extends ModelParser {
    TypeHandlers(String xml) throws Exception {
      super(new StringReader(xml.replaceFirst(">", " xmlns='" + NAMESPACE + "'>")), NAMESPACE);
    }

    void register(String name) throws Exception {
      expectTag(name);
      if (name.equals("validators")) doParseValidatorsDefinition().getValidators().forEach(camel::registerValidator);
      else doParseTransformersDefinition().getTransformers().forEach(camel::registerTransformer);
    }
  }

  private String withoutTypeHandlers(String xml) throws Exception {
    var found = java.util.regex.Pattern.compile("<(transformers|validators)>.*?</\\1>").matcher(xml);
    while (found.find()) new TypeHandlers(found.group()).register(found.group(1));
    return found.replaceAll("");
  }

  private void load(Case one) throws Exception {
    if (one.yaml() != null) {
      PluginHelper.getRoutesLoader(camel).loadRoutes(ResourceHelper.fromString("case.yaml", one.yaml()));
    } else {
      var routes = new ModelParser(new StringReader(withoutTypeHandlers(one.xml())), NAMESPACE).parseRoutesDefinition().orElseThrow();
      camel.addRoutes(new org.apache.camel.builder.RouteBuilder() {
        @Override
        public void configure() {
          routes.getRoutes().forEach(getRouteCollection()::route);
        }
      });
    }
  }

  private Object run(Case one) throws Exception {
    try {
      load(one);
    } catch (Exception refused) {
      return Map.of("refused", reasonOf(refused));
    }
    String entrance = (one.xml() != null ? one.xml() : one.yaml()).replaceAll("(?s).*?(direct:c\\d+-in)\\b.*", "$1");
    List<Object> replies = new ArrayList<>();
    for (Message message : one.send()) {
      Exchange reply = template.send(entrance, ExchangePattern.InOut, exchange -> {
        exchange.getIn().setBody(message.body());
        if (message.headers() != null) message.headers().forEach(exchange.getIn()::setHeader);
        if (message.properties() != null) message.properties().forEach(exchange::setProperty);
      });
      replies.add(reply.isFailed() ? Map.of("failed", reasonOf(reply.getException())) : shown(reply));
    }
    long deadline = System.currentTimeMillis() + PATIENCE_MS;
    while (!isQuiet(one) && System.currentTimeMillis() < deadline) Thread.sleep(5);
    Map<String, Object> mocks = new HashMap<>();
    for (String name : one.mocks()) mocks.put(name, received(name).stream().map(this::shown).toList());
    return Map.of("replies", replies, "mocks", mocks);
  }

  private boolean isQuiet(Case one) {
    return camel.getInflightRepository().size() == 0
        && one.awaited().entrySet().stream().allMatch(mock -> received(mock.getKey()).size() >= mock.getValue());
  }

  private List<Exchange> received(String name) {
    return camel.getEndpoint("mock:" + name, MockEndpoint.class).getReceivedExchanges();
  }

  private static String reasonOf(Throwable error) {
    Throwable root = error;
    while (root.getCause() != null) root = root.getCause();
    return root.toString();
  }

  private Object shown(Exchange exchange) {
    Map<String, Object> message = new HashMap<>();
    message.put("body", plain(exchange.getMessage().getBody(), exchange));
    message.put("headers", plain(exchange.getMessage().getHeaders(), exchange));
    return message;
  }

  /** Lists and maps keep their form, and every other value is its text. */
  private Object plain(Object value, Exchange exchange) {
    if (value == null) return null;
    if (value instanceof Exchange inner) return plain(inner.getMessage().getBody(), inner);
    if (value instanceof Object[] items) return plain(Arrays.asList(items), exchange);
    if (value instanceof Collection<?> items) return items.stream().map(item -> plain(item, exchange)).toList();
    if (value instanceof Iterator<?> items) {
      List<Object> all = new ArrayList<>();
      items.forEachRemaining(item -> all.add(plain(item, exchange)));
      return all;
    }
    if (value instanceof Map<?, ?> entries) {
      Map<String, Object> map = new LinkedHashMap<>();
      entries.forEach((key, item) -> map.put(String.valueOf(key), plain(item, exchange)));
      return map;
    }
    if (value instanceof StreamCache cache) cache.reset();
    return camel.getTypeConverter().tryConvertTo(String.class, exchange, value);
  }
}
