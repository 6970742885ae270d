import com.sun.net.httpserver.HttpServer;
import jakarta.xml.ws.BindingProvider;
import jakarta.xml.ws.soap.SOAPBinding;
import java.io.*;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.camel.ExchangePattern;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.xml.in.ModelParser;
import org.apache.cxf.jaxrs.JAXRSServerFactoryBean;
import org.apache.cxf.jaxrs.client.JAXRSClientFactory;
import org.apache.cxf.jaxws.*;
import org.apache.cxf.ws.addressing.WSAddressingFeature;
import shop.*;

/**
 * Runs a file of routes on Camel, and the shop's services on CXF. On the control port, /direct/NAME sends a body to a
 * route, and /soap and /rest run CXF's own clients against the address in the body.
 */
public class Peer {
  public static void main(String[] arguments) throws Exception {
    DefaultCamelContext camel = new DefaultCamelContext();
    var routes = new ModelParser(new FileInputStream(arguments[0]), "http://camel.apache.org/schema/spring").parseRoutesDefinition().orElseThrow();
    camel.addRoutes(new RouteBuilder() {
      @Override
      public void configure() {
        routes.getRoutes().forEach(getRouteCollection()::route);
      }
    });
    camel.start();
    serve(arguments[1]);
    var template = camel.createProducerTemplate();
    HttpServer control = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[2])), 0);
    control.createContext("/", call -> {
      String path = call.getRequestURI().getPath();
      String body = new String(call.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
      int status = 200;
      String answer;
      try {
        if (path.equals("/soap")) answer = callSoap(body, String.valueOf(call.getRequestURI().getQuery()));
        else if (path.equals("/rest")) answer = callRest(body);
        else {
          var reply = template.send("direct:" + path.substring("/direct/".length()), ExchangePattern.InOut, x -> x.getIn().setBody(body));
          if (reply.isFailed()) throw reply.getException();
          answer = Objects.toString(reply.getMessage().getBody(String.class), "");
        }
      } catch (Exception failure) {
        status = 500;
        answer = failure.toString();
      }
      call.sendResponseHeaders(status, 0);
      try (var out = call.getResponseBody()) {
        out.write(answer.getBytes(StandardCharsets.UTF_8));
      }
    });
    control.start();
  }

  private static void serve(String origin) {
    var soap = new JaxWsServerFactoryBean();
    soap.setServiceClass(Stock.class);
    soap.setServiceBean(new Stock.Implementor());
    soap.setAddress(origin + "/stock");
    soap.create();
    var mtom = new JaxWsServerFactoryBean();
    mtom.setServiceClass(Stock.class);
    mtom.setServiceBean(new Stock.Implementor());
    mtom.setAddress(origin + "/strict");
    mtom.setBindingId(SOAPBinding.SOAP12HTTP_BINDING);
    mtom.setProperties(new HashMap<>(Map.of("mtom-enabled", true)));
    var addressing = new WSAddressingFeature();
    addressing.setAddressingRequired(true);
    mtom.getFeatures().add(addressing);
    mtom.create();
    var rest = new JAXRSServerFactoryBean();
    rest.setServiceBean(new Items.Implementor());
    rest.setAddress(origin + "/api");
    rest.create();
  }

  private static Item tea() {
    Item item = new Item();
    item.id = 9007199254740993L;
    item.name = "Zoë & <Co>";
    item.price = new BigDecimal("12.50");
    item.tags = List.of("green", "loose");
    item.photo = new byte[5000];
    item.photo[4999] = -1;
    return item;
  }

  private static String shown(Item item) {
    return item.id + " " + item.name + " " + item.price + " " + item.tags + " " + (item.photo == null ? null : item.photo[4999]);
  }

  private static String callSoap(String address, String manner) {
    var factory = new JaxWsProxyFactoryBean();
    factory.setAddress(address);
    if (manner.contains("wsdl")) factory.setWsdlURL(address + "?wsdl");
    if (manner.contains("soap12")) factory.setBindingId(SOAPBinding.SOAP12HTTP_BINDING);
    if (manner.contains("addressing")) factory.getFeatures().add(new WSAddressingFeature());
    Stock stock = factory.create(Stock.class);
    var context = ((BindingProvider) stock).getRequestContext();
    context.put("mtom-enabled", manner.contains("mtom"));
    context.put("schema-validation-enabled", manner.contains("wsdl"));
    List<Object> seen = new ArrayList<>(List.of(stock.names()));
    stock.forget(7);
    try {
      seen.add(shown(stock.reserve(tea(), 2)));
      stock.reserve(tea(), 10);
    } catch (Stock.SoldOut fault) {
      seen.add(fault.getMessage() + " " + fault.getFaultInfo().missing);
    }
    return seen.toString();
  }

  private static String callRest(String address) {
    Items items = JAXRSClientFactory.create(address, Items.class);
    items.remove(7);
    List<Object> seen = new ArrayList<>(List.of(shown(items.find(7)), shown(items.add(tea())), items.rename("a b", "Tea & Co")));
    seen.add(items.search(List.of("a&b", "c"), 3, "s", "red", "b2"));
    try {
      items.find(8);
    } catch (jakarta.ws.rs.NotFoundException missing) {
      seen.add("not found");
    }
    return seen.toString();
  }
}
