import com.fasterxml.jackson.databind.ObjectMapper;
import freemarker.ext.dom.NodeModel;
import freemarker.template.*;
import java.io.*;
import java.util.*;
import org.xml.sax.InputSource;

/** Fills the templates that one JSON file names, with the settings that Camel's component has. */
public class FreeMarker {
  record Case(String file, Object body, Map<String, Object> headers) {}

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Configuration settings = new Configuration(Configuration.VERSION_2_3_34);
    settings.setDirectoryForTemplateLoading(new File("."));
    settings.setLogTemplateExceptions(false);
    settings.setAttemptExceptionReporter((failure, environment) -> {});
    settings.setTemplateExceptionHandler(TemplateExceptionHandler.RETHROW_HANDLER);
    List<Object> results = new ArrayList<>();
    for (Case one : json.readValue(new File(arguments[0]), Case[].class)) {
      Object body = one.body() instanceof String xml ? NodeModel.parse(new InputSource(new StringReader(xml))) : one.body();
      StringWriter out = new StringWriter();
      try {
        settings.getTemplate(one.file()).process(Map.of("body", body, "headers", one.headers()), out);
        results.add(Map.of("text", out.toString()));
      } catch (Exception | StackOverflowError failure) {
        results.add(Map.of("failed", failure.toString()));
      }
    }
    json.writeValue(new File(arguments[1]), results);
  }
}
