// Evaluates scripts with Camel's groovy language, each on an exchange of its own, and writes what came of them.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.*;
import org.apache.camel.Exchange;
import org.apache.camel.Message;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.DefaultExchange;

public class GroovyJudge {
  static final ObjectMapper JSON = new ObjectMapper();

  static Object plain(Object value) {
    if (value == null || value instanceof Boolean) return value;
    if (value instanceof Double || value instanceof Float) return "#" + new BigDecimal(value.toString()).stripTrailingZeros().toPlainString();
    if (value instanceof Number) return "#" + value;
    if (value instanceof Date date) return date.getTime();
    if (value instanceof byte[] bytes) return "0x" + HexFormat.of().formatHex(bytes);
    List<Object> items = new ArrayList<>();
    if (value instanceof Map<?, ?> map) {
      map.forEach((key, item) -> items.add(Arrays.asList(String.valueOf(key), plain(item))));
      return Map.of("entries", items);
    }
    if (value instanceof Collection<?> collection) collection.forEach(item -> items.add(plain(item)));
    else if (value.getClass().isArray()) for (int i = 0; i < Array.getLength(value); i++) items.add(plain(Array.get(value, i)));
    else return value.toString();
    return items;
  }

  @SuppressWarnings("unchecked")
  static Map<String, Object> judge(DefaultCamelContext context, String script, Map<String, Object> given) throws Exception {
    Exchange exchange = new DefaultExchange(context);
    exchange.getIn().setBody(given.get("body"));
    exchange.getIn().getHeaders().putAll((Map<String, Object>) given.get("headers"));
    Map<String, Object> outcome = new HashMap<>();
    try {
      var groovy = context.resolveLanguage("groovy");
      boolean isCondition = script.startsWith("/* when */");
      Object value = isCondition ? groovy.createPredicate(script).matches(exchange) : groovy.createExpression(script).evaluate(exchange, Object.class);
      outcome.put("value", plain(value));
      Message message = exchange.getMessage();
      outcome.put("body", plain(message.getBody()));
      outcome.put("headers", plain(new TreeMap<>(message.getHeaders())));
    } catch (Throwable failure) {
      List<String> classes = new ArrayList<>();
      for (Class<?> type = failure.getClass(); type != Object.class; type = type.getSuperclass()) classes.add(type.getSimpleName());
      return Map.of("failure", classes, "reason", String.valueOf(failure.getMessage()));
    }
    return outcome;
  }

  @SuppressWarnings("unchecked")
  public static void main(String[] files) throws Exception {
    Map<String, Object> input = JSON.readValue(new File(files[0]), Map.class);
    String message = JSON.writeValueAsString(input.get("message"));
    List<Object> outcomes = new ArrayList<>();
    try (DefaultCamelContext context = new DefaultCamelContext()) {
      context.start();
      for (String script : (List<String>) input.get("scripts")) outcomes.add(judge(context, script, JSON.readValue(message, Map.class)));
    }
    JSON.writeValue(new File(files[1]), outcomes);
  }
}
