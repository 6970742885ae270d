import com.zaxxer.hikari.HikariDataSource;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.PluginHelper;
import org.apache.camel.support.ResourceHelper;

/** ROUTES_XML JDBC_URL CONNECTIONS: runs the routes in Camel until it is ended, with the data source db. */
public class KafkaRoute {
  public static void main(String[] words) throws Exception {
    var camel = new DefaultCamelContext();
    var database = new HikariDataSource();
    database.setJdbcUrl(words[1]);
    database.setMaximumPoolSize(Integer.parseInt(words[2]));
    camel.getRegistry().bind("db", database);
    PluginHelper.getRoutesLoader(camel).loadRoutes(ResourceHelper.fromString("routes.xml", words[0]));
    camel.start();
    Thread.currentThread().join();
  }
}
