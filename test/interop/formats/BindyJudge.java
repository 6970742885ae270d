import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.util.*;
import org.apache.camel.dataformat.bindy.BindyAbstractDataFormat;
import org.apache.camel.dataformat.bindy.annotation.*;
import org.apache.camel.dataformat.bindy.csv.BindyCsvDataFormat;
import org.apache.camel.dataformat.bindy.fixed.BindyFixedLengthDataFormat;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.DefaultExchange;

/** Reads each case's texts with Bindy, and writes the records again. The test appends the annotated classes. */
public class BindyJudge {
  record Case(String name, String type, String locale, List<String> texts) {}

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    var camel = new DefaultCamelContext();
    camel.start();
    List<Object> results = new ArrayList<>();
    for (Case one : json.readValue(new File(arguments[0]), Case[].class)) {
      Class<?> model = Class.forName("BindyJudge$" + one.name());
      BindyAbstractDataFormat format =
          one.type().equals("Csv") ? new BindyCsvDataFormat(model) : new BindyFixedLengthDataFormat(model);
      format.setCamelContext(camel);
      format.setLocale(one.locale());
      format.setUnwrapSingleInstance(false);
      results.add(one.texts().stream().map(text -> outcome(format, new DefaultExchange(camel), text)).toList());
    }
    json.writeValue(new File(arguments[1]), results);
    Runtime.getRuntime().halt(0);
  }

  private static Object outcome(BindyAbstractDataFormat format, DefaultExchange exchange, String text) {
    try {
      List<?> records = (List<?>) format.unmarshal(exchange, new java.io.ByteArrayInputStream(text.getBytes()));
      List<Object> shown = new ArrayList<>();
      for (Object record : records) shown.add(fieldsOf(record));
      var written = new java.io.ByteArrayOutputStream();
      format.marshal(exchange, records, written);
      return Map.of("records", shown, "written", written.toString());
    } catch (Exception refused) {
      return "fails";
    }
  }

  private static Map<String, String> fieldsOf(Object record) throws IllegalAccessException {
    Map<String, String> fields = new HashMap<>();
    for (var field : record.getClass().getFields()) {
      Object value = field.get(record);
      if (value instanceof Date date) value = date.getTime();
      fields.put(field.getName(), value == null ? null : value.toString());
    }
    return fields;
  }
}
