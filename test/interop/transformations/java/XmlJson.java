import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.camel.*;
import org.apache.camel.dataformat.xmljson.XmlJsonDataFormat;
import org.apache.camel.impl.*;
import org.apache.camel.util.IntrospectionSupport;

/** Runs the cases in one JSON file through Camel 2's xmljson data format. */
public class XmlJson {
  record Case(String step, Map<String, Object> options, String body, boolean asBytes) {}

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    CamelContext context = new DefaultCamelContext();
    List<Object> results = new ArrayList<>();
    for (Case one : json.readValue(new File(arguments[0]), Case[].class)) {
      try {
        results.add(run(one, context));
      } catch (Exception failure) {
        results.add(Map.of("failed", failure.toString()));
      }
    }
    json.writeValue(new File(arguments[1]), results);
  }

  private static Object run(Case one, CamelContext context) throws Exception {
    XmlJsonDataFormat format = new XmlJsonDataFormat();
    for (var option : one.options().entrySet()) {
      String value = option.getValue().toString();
      if (option.getKey().equals("expandableProperties")) format.setExpandableProperties(List.of(value.split(" ")));
      else IntrospectionSupport.setProperty(context.getTypeConverter(), format, option.getKey(), value);
    }
    format.start();
    Exchange exchange = new DefaultExchange(context);
    exchange.getIn().setBody(one.asBytes() ? one.body().getBytes(StandardCharsets.UTF_8) : one.body());
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    if (one.step().equals("marshal")) format.marshal(exchange, exchange.getIn().getBody(), out);
    Object text = out.size() > 0 ? out.toString(StandardCharsets.UTF_8) : format.unmarshal(exchange, null);
    return Map.of("text", text);
  }
}
