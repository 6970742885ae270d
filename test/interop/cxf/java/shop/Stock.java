package shop;

import jakarta.jws.*;
import jakarta.xml.bind.annotation.XmlType;
import jakarta.xml.ws.WebFault;
import java.util.List;

@WebService
public interface Stock {
  @XmlType(name = "shortage")
  class Shortage {
    public int missing = 3;
  }

  @WebFault(name = "SoldOut")
  class SoldOut extends Exception {
    private final Shortage shortage;

    public SoldOut(String message, Shortage shortage) {
      super(message);
      this.shortage = shortage;
    }

    public Shortage getFaultInfo() {
      return shortage;
    }
  }

  Item reserve(@WebParam(name = "item") Item item, @WebParam(name = "count") int count) throws SoldOut;

  List<String> names();

  @Oneway
  void forget(@WebParam(name = "id") long id);

  class Implementor implements Stock {
    public Item reserve(Item item, int count) throws SoldOut {
      if (count > 9) throw new SoldOut("Too many", new Shortage());
      item.name += " x" + count;
      return item;
    }

    public List<String> names() {
      return List.of("tea", "rice");
    }

    public void forget(long id) {}
  }
}
