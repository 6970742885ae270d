package shop;

import jakarta.xml.bind.annotation.*;
import java.math.BigDecimal;
import java.util.*;

@XmlRootElement
@XmlAccessorType(XmlAccessType.FIELD)
@XmlType(propOrder = {"name", "price", "weight", "tags", "parts", "photo"})
public class Item {
  @XmlAttribute public Long id;
  public String name;
  public BigDecimal price;
  public Double weight;

  @XmlElementWrapper
  @XmlElement(name = "tag")
  public List<String> tags;

  @XmlElement(name = "part")
  public List<Item> parts = new ArrayList<>();

  public byte[] photo;

  public String getName() {
    return name;
  }

  public BigDecimal getPrice() {
    return price;
  }

  public List<Item> getParts() {
    return parts;
  }
}
