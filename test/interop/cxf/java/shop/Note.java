package shop;

import jakarta.xml.bind.annotation.*;

@XmlRootElement(name = "memo", namespace = "urn:notes")
@XmlType(name = "note", namespace = "urn:notes")
public class Note {
  public String text;
}
