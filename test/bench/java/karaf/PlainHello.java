package hello;

import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import org.osgi.framework.*;

/** The least that answers HTTP in Karaf: the JDK's own server, with the greeting that the bundle's manifest names. */
public class PlainHello implements BundleActivator {
  private HttpServer server;

  public void start(BundleContext context) throws Exception {
    var manifest = context.getBundle().getHeaders();
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(manifest.get("Port"))), 0);
    server.createContext("/hello", call -> {
      byte[] answer = (manifest.get("Greeting") + " " + call.getRequestURI().getQuery().split("=")[1]).getBytes();
      call.sendResponseHeaders(200, answer.length);
      call.getResponseBody().write(answer);
      call.close();
    });
    server.start();
  }

  public void stop(BundleContext context) {
    server.stop(0);
  }
}
