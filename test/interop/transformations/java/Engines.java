import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.mustachejava.DefaultMustacheFactory;
import java.io.*;
import java.util.*;
import javax.xml.transform.stream.*;
import net.sf.saxon.s9api.*;
import org.apache.velocity.VelocityContext;
import org.apache.velocity.app.VelocityEngine;

/** Runs the cases in one JSON file on the engines that Camel's components call, in the current folder. */
public class Engines {
  record Case(String engine, String template, Object body, Map<String, Object> headers) {}

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Processor SAXON = new Processor(false);

  public static void main(String[] arguments) throws Exception {
    List<Object> results = new ArrayList<>();
    for (Case one : JSON.readValue(new File(arguments[0]), Case[].class)) {
      try {
        results.add(Map.of("text", run(one)));
      } catch (Exception | StackOverflowError failure) {
        results.add(Map.of("failed", failure.toString()));
      }
    }
    JSON.writeValue(new File(arguments[1]), results);
  }

  private static String run(Case one) throws Exception {
    Map<String, Object> variables = new HashMap<>(Map.of("headers", one.headers(), "body", one.body()));
    StringWriter out = new StringWriter();
    StringReader template = new StringReader(one.template());
    switch (one.engine()) {
      case "velocity" -> new VelocityEngine().evaluate(new VelocityContext(variables), out, "case", template);
      case "mustache" -> new DefaultMustacheFactory(new File(".")).compile(template, "case.mustache").execute(out, variables);
      case "xslt-saxon" -> {
        var transformer = SAXON.newXsltCompiler().compile(new StreamSource(template, new File("case").toURI().toString())).load();
        one.headers().forEach((name, value) -> transformer.setParameter(new QName(name), XdmValue.makeValue(value)));
        transformer.setInitialContextNode(documentOf(one));
        transformer.setDestination(SAXON.newSerializer(out));
        transformer.transform();
      }
      case "xquery" -> {
        var query = SAXON.newXQueryCompiler().compile(template).load();
        one.headers().forEach((name, value) -> query.setExternalVariable(new QName(name), XdmValue.makeValue(value)));
        query.setContextItem(documentOf(one));
        Serializer serializer = SAXON.newSerializer(out);
        serializer.setOutputProperty(Serializer.Property.OMIT_XML_DECLARATION, "yes");
        query.run(serializer);
      }
      default -> out.write(SAXON.newXPathCompiler().evaluateSingle(one.template(), documentOf(one)).getStringValue());
    }
    return out.toString();
  }

  private static XdmNode documentOf(Case one) throws SaxonApiException {
    return SAXON.newDocumentBuilder().build(new StreamSource(new StringReader((String) one.body())));
  }
}
