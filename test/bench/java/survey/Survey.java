package survey;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import org.apache.camel.*;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.direct.DirectEndpoint;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.impl.engine.*;
import org.apache.camel.saga.InMemorySagaService;
import org.apache.camel.spring.spi.SpringTransactionPolicy;
import org.apache.camel.xml.in.ModelParser;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.*;

/** Camel's side of survey-camel.bench.ts. It answers each line of JSON with one. */
public class Survey {
  record Request(Object body, Map<String, Object> headers, int size, int sunk, boolean inStep, boolean prepares, boolean renews) {}

  record Command(String verb, String id, String xml, String library, String argument, String route, Request request,
      double milliseconds, int threads, int leastCalls) {}

  /** `sent` counts the items of all requests to the route. */
  record Cell(Consumer source, Object body, Map<String, Object> headers, Request request, AtomicLong sent) {}

  public static class Words {
    public String shout(String text) {
      return text.toUpperCase(Locale.ROOT);
    }
  }

  /** As ours, the surveyed transaction has no resource in it. */
  private static class EmptyTransactions extends AbstractPlatformTransactionManager {
    @Override
    protected Object doGetTransaction() {
      return this;
    }

    @Override
    protected void doBegin(Object transaction, TransactionDefinition definition) {}

    @Override
    protected void doCommit(DefaultTransactionStatus status) {}

    @Override
    protected void doRollback(DefaultTransactionStatus status) {}
  }

  private static final int MOST_THREADS = 2;
  /** About a minute of looking, however long the process may be held up meanwhile. */
  private static final long MOST_LOOKS = 100_000_000;

  private final DefaultCamelContext camel = new DefaultCamelContext();
  private final ExecutorService callers = Executors.newFixedThreadPool(MOST_THREADS);
  private final long[][] latencies = new long[MOST_THREADS][1 << 20];
  private final Map<String, Cell> cells = new HashMap<>();
  private final Map<String, AtomicLong> sentByRoute = new HashMap<>();
  private final LongAdder arrived = new LongAdder();
  private final AtomicLong awaited = new AtomicLong();
  private List<String> recorded;
  private ProducerTemplate template;

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    PrintStream answers = System.out;
    System.setOut(System.err);
    Survey survey = new Survey();
    survey.start();
    var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      try {
        answers.println(json.writeValueAsString(survey.obey(json.readValue(line, Command.class))));
      } catch (Exception failure) {
        answers.println(json.writeValueAsString(Map.of("failed", failure + ", by " + failure.getCause())));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private void start() throws Exception {
    camel.disableJMX();
    camel.setMessageHistory(false);
    camel.setStreamCaching(false);
    camel.setAllowUseOriginalMessage(false);
    if (System.getenv("POOLED") != null) {
      camel.getCamelContextExtension().setExchangeFactory(new PooledExchangeFactory());
      camel.getCamelContextExtension().setProcessorExchangeFactory(new PooledProcessorExchangeFactory());
    }
    camel.addService(new InMemorySagaService());
    camel.getRegistry().bind("survey.Words", new Words());
    camel.getRegistry().bind("required", new SpringTransactionPolicy(new EmptyTransactions()));
    Processor upper = x -> x.getMessage().setBody(((String) x.getMessage().getBody()).toUpperCase(Locale.ROOT));
    RouteBuilder.addRoutes(camel, routes -> {
      routes.from("direct:sink").process(this::arrive);
      routes.from("direct:upper").process(upper);
      routes.from("direct:later").process(upper);
      routes.from("direct:greet").setBody().simple("Hello ${body}");
    });
    camel.start();
    template = camel.createProducerTemplate();
  }

  private void arrive(Exchange x) {
    if (recorded != null) recorded.add(textOf(x.getMessage()));
    arrived.increment();
  }

  /** A group's list prints only its size. */
  private static String textOf(Message message) {
    return message.getBody() instanceof List<?> items ? new ArrayList<>(items).toString() : message.getBody(String.class);
  }

  private Object obey(Command command) throws Exception {
    return switch (command.verb()) {
      case "load" -> load(command);
      case "define" -> define(command);
      case "reply" -> reply(cells.get(command.id()));
      default -> time(cells.get(command.id()), command);
    };
  }

  private Object load(Command command) throws Exception {
    if (command.library() != null)
      camel.getRegistry().bind(command.id(), Libraries.stepOf(camel, command.library(), command.argument()));
    var parsed = new ModelParser(new StringReader(command.xml())).parseRoutesDefinition().orElseThrow();
    RouteBuilder.addRoutes(camel, routes -> parsed.getRoutes().forEach(routes.getRouteCollection()::route));
    return Map.of();
  }

  private Object define(Command command) throws Exception {
    Request request = command.request();
    String uri = "direct:" + command.route();
    Map<String, Object> headers = new LinkedHashMap<>();
    request.headers().forEach((name, value) -> headers.put(name, untagged(value)));
    headers.remove("serial");
    Object body = untagged(request.body());
    if (request.prepares()) body = template.requestBodyAndHeaders(uri + "-prepare", body, headers);
    AtomicLong sent = sentByRoute.computeIfAbsent(uri, any -> new AtomicLong());
    cells.put(command.id(), new Cell(camel.getEndpoint(uri, DirectEndpoint.class).getConsumer(), body, headers, request, sent));
    return Map.of();
  }

  private static Object untagged(Object value) {
    if (!(value instanceof Map<?, ?> map)) return value;
    if (map.get("$bytes") instanceof String bytes) return Base64.getDecoder().decode(bytes);
    return map.get("$date") instanceof Number time ? new Date(time.longValue()) : value;
  }

  /** A list of its own for each request. Numbers go on where the last one's ended. */
  private static Object renewed(List<?> items, long sent) {
    List<Object> fresh = new ArrayList<>(items);
    if (items.get(0) instanceof Number) fresh.replaceAll(number -> ((Number) number).longValue() + sent);
    return fresh;
  }

  private Exchange call(Cell cell) throws Exception {
    Request request = cell.request();
    long sent = cell.sent().getAndAdd(request.size());
    Exchange x = cell.source().createExchange(false);
    x.setPattern(ExchangePattern.InOut);
    Message message = x.getIn();
    message.setBody(request.renews() ? renewed((List<?>) cell.body(), sent) : cell.body());
    cell.headers().forEach(message::setHeader);
    message.setHeader("serial", sent + request.size());
    cell.source().getProcessor().process(x);
    if (x.getException() != null) throw x.getException();
    return x;
  }

  private void awaitArrivals(long count) throws TimeoutException {
    for (long looks = 0; arrived.sum() < count; looks++) {
      if (looks > MOST_LOOKS) throw new TimeoutException(count - arrived.sum() + " messages did not come");
      Thread.yield();
    }
  }

  private Object reply(Cell cell) throws Exception {
    List<String> sunk = Collections.synchronizedList(new ArrayList<>());
    recorded = sunk;
    arrived.reset();
    Message reply = call(cell).getMessage();
    awaitArrivals(cell.request().sunk());
    recorded = null;
    Object body = reply.getBody() instanceof InputStream ? reply.getBody(byte[].class) : reply.getBody();
    if (body instanceof byte[] bytes) body = Map.of("$bytes", Base64.getEncoder().encodeToString(bytes));
    return Map.of("body", cell.request().sunk() > 0 ? "" : body, "sunk", sunk);
  }

  /** Gives the number of calls that it made. */
  private int keepCalling(Cell cell, long[] times, long end, int leastCalls) throws Exception {
    int calls = 0;
    for (long last = System.nanoTime(); last < end || calls < leastCalls; ) {
      cell.source().releaseExchange(call(cell), false);
      if (cell.request().inStep()) awaitArrivals(awaited.addAndGet(cell.request().sunk()));
      long now = System.nanoTime();
      times[calls++ % times.length] = now - last;
      last = now;
    }
    return calls;
  }

  private Object time(Cell cell, Command command) throws Exception {
    arrived.reset();
    awaited.set(0);
    long began = System.nanoTime();
    long end = began + (long) (command.milliseconds() * 1e6);
    List<Callable<Integer>> work = new ArrayList<>();
    for (long[] times : Arrays.copyOf(latencies, command.threads()))
      work.add(() -> keepCalling(cell, times, end, command.leastCalls()));
    List<Integer> counts = new ArrayList<>();
    for (Future<Integer> done : callers.invokeAll(work)) counts.add(done.get());
    long calls = counts.stream().mapToLong(Integer::longValue).sum();
    awaitArrivals(calls * cell.request().sunk());
    double microseconds = (System.nanoTime() - began) / 1e3 / calls;
    return Map.of("value", microseconds, "p99", tailOf(counts));
  }

  /** In milliseconds. */
  private double tailOf(List<Integer> counts) {
    var all = java.util.stream.IntStream.range(0, counts.size()).boxed()
        .flatMapToLong(thread -> Arrays.stream(latencies[thread]).limit(counts.get(thread)));
    long[] sorted = all.sorted().toArray();
    return sorted[(int) Math.ceil(sorted.length * 0.99) - 1] / 1e6;
  }
}
