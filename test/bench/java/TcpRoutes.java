import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.saga.InMemorySagaService;

/** Serves lines on two ports: one answers at once, and one within a saga. */
public class TcpRoutes {
  public static void main(String[] ports) throws Exception {
    // Without its thread pool Camel answers on Netty's own thread, which is its quickest.
    String uri = "netty:tcp://127.0.0.1:%s?textline=true&usingExecutorService=false";
    DefaultCamelContext camel = new DefaultCamelContext();
    camel.addService(new InMemorySagaService());
    RouteBuilder.addRoutes(camel, routes -> {
      routes.from(uri.formatted(ports[0])).setBody().simple("ok ${body}");
      routes.from(uri.formatted(ports[1])).saga().compensation("direct:undo").option("order", routes.body()).setBody().simple("ok ${body}");
      routes.from("direct:undo").log("undone");
    });
    camel.start();
    System.out.println("ready");
    Thread.currentThread().join();
  }
}
