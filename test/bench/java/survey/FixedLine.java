package survey;

import java.math.BigDecimal;
import org.apache.camel.dataformat.bindy.annotation.*;

@FixedLengthRecord(crlf = "UNIX")
public class FixedLine {
  @DataField(pos = 1, length = 10, align = "L", trim = true) public String sku;
  @DataField(pos = 2, length = 24, align = "L", trim = true) public String name;
  @DataField(pos = 3, length = 4, trim = true) public Integer qty;
  @DataField(pos = 4, length = 8, precision = 2, trim = true) public BigDecimal price;
}
