import com.fasterxml.jackson.databind.ObjectMapper;
import com.zaxxer.hikari.HikariDataSource;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;

/**
 * JDBC_URL CONNECTIONS SOURCE TARGET…: runs a route in Camel until it is ended. With one target the order is unmarshalled
 * for it; with two, its total chooses between them.
 */
public class KafkaRoute {
  static final ObjectMapper JSON = new ObjectMapper();

  static boolean isLarge(Exchange exchange) {
    try {
      return JSON.readTree(exchange.getMessage().getBody(String.class)).get("total").asInt() > 500;
    } catch (Exception error) {
      throw new IllegalArgumentException(error);
    }
  }

  public static void main(String[] words) throws Exception {
    var camel = new DefaultCamelContext();
    var database = new HikariDataSource();
    database.setJdbcUrl(words[0]);
    database.setMaximumPoolSize(Integer.parseInt(words[1]));
    camel.getRegistry().bind("db", database);
    RouteBuilder.addRoutes(camel, routes -> {
      var route = routes.from(words[2]);
      if (words.length == 4) route.unmarshal().json().to(words[3]);
      else route.choice().when(KafkaRoute::isLarge).to(words[3]).otherwise().to(words[4]);
    });
    camel.start();
    Thread.currentThread().join();
  }
}
