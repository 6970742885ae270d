package hello;

import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.osgi.framework.*;

/** Runs one Camel route, which answers with the greeting that the bundle's manifest names. */
public class CamelHello implements BundleActivator {
  private DefaultCamelContext camel;

  public void start(BundleContext context) throws Exception {
    var manifest = context.getBundle().getHeaders();
    ClassLoader outer = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(DefaultCamelContext.class.getClassLoader());
    try {
      camel = new DefaultCamelContext();
      camel.addRoutes(new RouteBuilder() {
        public void configure() {
          from("netty-http:http://127.0.0.1:" + manifest.get("Port") + "/hello")
              .setBody(simple(manifest.get("Greeting") + " ${header.name}"));
        }
      });
      camel.start();
    } finally {
      Thread.currentThread().setContextClassLoader(outer);
    }
  }

  public void stop(BundleContext context) {
    camel.stop();
  }
}
