import java.nio.file.*;
import org.apache.camel.*;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;

/** Prints how many messages a second one caller gets through Camel's xslt:. Each case is a stylesheet and a body. */
public class XsltRate {
  public static void main(String[] arguments) throws Exception {
    long warmUpMs = Long.parseLong(arguments[0]);
    long countMs = Long.parseLong(arguments[1]);
    CamelContext camel = new DefaultCamelContext();
    camel.start();
    ProducerTemplate template = camel.createProducerTemplate();
    for (int index = 2; index < arguments.length; index += 3) {
      String name = "direct:in" + index;
      String stylesheet = arguments[index];
      RouteBuilder.addRoutes(camel, routes -> routes.from(name).to("xslt:file:" + stylesheet + "?transformerCacheSize=4"));
      Endpoint entrance = camel.getEndpoint(name);
      String body = Files.readString(Path.of(arguments[index + 1]));
      String expected = Files.readString(Path.of(arguments[index + 2]));
      rate(template, entrance, body, expected, index == 2 ? warmUpMs : warmUpMs / 3);
      System.out.println(rate(template, entrance, body, expected, countMs));
    }
    Runtime.getRuntime().halt(0);
  }

  private static double rate(ProducerTemplate template, Endpoint entrance, String body, String expected, long milliseconds) {
    long began = System.nanoTime();
    long sent = 0;
    for (; System.nanoTime() - began < milliseconds * 1_000_000; sent++) {
      if (!expected.equals(template.requestBody(entrance, body))) throw new IllegalStateException("The results differ.");
    }
    return sent * 1e9 / (System.nanoTime() - began);
  }
}
