package survey;

import java.math.BigDecimal;
import org.apache.camel.dataformat.bindy.annotation.*;

@CsvRecord(separator = ";", crlf = "UNIX")
public class CsvLine {
  @DataField(pos = 1) public String sku;
  @DataField(pos = 2) public String name;
  @DataField(pos = 3) public Integer qty;
  @DataField(pos = 4, precision = 2) public BigDecimal price;
}
