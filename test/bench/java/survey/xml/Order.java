package survey.xml;

import jakarta.xml.bind.annotation.*;
import java.math.BigDecimal;
import java.util.List;

@XmlRootElement
public class Order {
  public static class Customer {
    @XmlAttribute public String tier;
  }

  public static class Line {
    @XmlAttribute public String sku;
    public String name;
    public int qty;
    public BigDecimal price;
  }

  @XmlAttribute public String id;
  public Customer customer;
  @XmlElementWrapper @XmlElement(name = "line") public List<Line> lines;
}
