import java.util.Map;
import org.flywaydb.core.Flyway;

/** Validates and migrates, and prints how many files that applied. Arguments: URL, user, password, folder. */
public class Migrate {
  public static void main(String[] words) {
    Flyway flyway = Flyway.configure()
        .dataSource(words[0], words[1], words[2])
        .locations("filesystem:" + words[3])
        .placeholders(Map.of("currency", "EUR"))
        .load();
    System.out.println("applied " + flyway.migrate().migrationsExecuted);
  }
}
