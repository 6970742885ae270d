import org.apache.camel.Exchange;
import org.apache.camel.Processor;

/** Cuts a line of the log into its fields, and counts the lines that have all of them. */
public class CutLine implements Processor {
  private int whole;

  public void process(Exchange exchange) {
    String line = exchange.getMessage().getBody(String.class);
    String[] fields = line.substring(line.indexOf("[]: ") + 4).split(" ");
    exchange.getMessage().setBody(fields);
    if (fields.length == 11) whole++;
  }

  public int takeCount() {
    int counted = whole;
    whole = 0;
    return counted;
  }
}
