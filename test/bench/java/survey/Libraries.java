package survey;

import com.dashjoin.jsonata.Jsonata;
import com.fasterxml.jackson.databind.*;
import com.fasterxml.jackson.dataformat.xml.XmlMapper;
import com.github.mustachejava.DefaultMustacheFactory;
import com.jayway.jsonpath.Configuration;
import com.jayway.jsonpath.JsonPath;
import com.jayway.jsonpath.spi.json.JacksonJsonProvider;
import com.networknt.schema.*;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;
import net.thisptr.jackson.jq.*;
import org.apache.camel.*;
import org.apache.commons.codec.binary.Base64;
import org.apache.poi.ss.usermodel.*;
import org.apache.poi.xssf.usermodel.XSSFWorkbook;
import org.apache.poi.xssf.streaming.SXSSFWorkbook;
import org.apache.velocity.VelocityContext;
import org.apache.velocity.app.VelocityEngine;

/** Steps that call the libraries which Camel's components wrap. Whatever can be compiled is, once. */
class Libraries {
  interface Conversion<T> {
    Object apply(T body) throws Exception;
  }

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final XmlMapper XML = new XmlMapper();
  private static final Base64 MIME = new Base64(76);

  private static byte[] encrypt(byte[] plain) throws Exception {
    var key = new javax.crypto.spec.SecretKeySpec("sixteen bytes...".getBytes(), "AES");
    var cipher = javax.crypto.Cipher.getInstance("AES/CBC/PKCS5Padding");
    cipher.init(javax.crypto.Cipher.ENCRYPT_MODE, key, new javax.crypto.spec.IvParameterSpec(key.getEncoded()));
    var mac = javax.crypto.Mac.getInstance("HmacSHA1");
    mac.init(key);
    byte[] sealed = new byte[cipher.getOutputSize(plain.length + mac.getMacLength())];
    int written = cipher.update(plain, 0, plain.length, sealed);
    cipher.doFinal(mac.doFinal(plain), 0, mac.getMacLength(), sealed, written);
    return sealed;
  }

  static Processor stepOf(CamelContext camel, String workload, String argument) throws Exception {
    return switch (workload) {
      case "circuitBreaker" -> breaker(camel);
      case "velocity:" -> velocity();
      case "freemarker:" -> freeMarker();
      case "marshal xmljson" -> xmlAsJson();
      case "mustache:" -> mustache();
      case "jsonata:" -> jsonata();
      case "jq" -> jq(argument);
      case "json-validator:" -> validator();
      case "marshal jacksonXml" -> step(List.class, XML::writeValueAsBytes);
      case "unmarshal jacksonXml" -> step(String.class, xml -> XML.readValue(xml, List.class));
      case "marshal base64" -> step(byte[].class, MIME::encode);
      case "unmarshal base64" -> step(byte[].class, MIME::decode);
      case "marshal crypto" -> step(byte[].class, Libraries::encrypt);
      case "marshal gzip" -> step(byte[].class, Libraries::gzip);
      case "unmarshal gzip" -> step(InputStream.class, packed -> readAll(new GZIPInputStream(packed)));
      case "unmarshal zlib" -> step(InputStream.class, packed -> readAll(new InflaterInputStream(packed)));
      case "marshal xlsx" -> step(List.class, Libraries::writeWorkbook);
      case "unmarshal xlsx" -> step(InputStream.class, Libraries::readWorkbook);
      default -> jsonPath(argument);
    };
  }

  private static <T> Processor step(Class<T> type, Conversion<T> conversion) {
    return x -> x.getMessage().setBody(conversion.apply(x.getMessage().getBody(type)));
  }

  private static Processor breaker(CamelContext camel) throws Exception {
    CircuitBreaker breaker = CircuitBreaker.ofDefaults("survey");
    Producer upper = camel.getEndpoint("direct:upper").createProducer();
    upper.start();
    return x -> breaker.executeCallable(() -> {
      upper.process(x);
      return x;
    });
  }

  private static Processor velocity() {
    var template = new VelocityEngine().getTemplate("letter.vm");
    return step(Map.class, body -> {
      StringWriter letter = new StringWriter();
      template.merge(new VelocityContext(new HashMap<>(Map.of("body", body))), letter);
      return letter.toString();
    });
  }

  private static Processor freeMarker() throws IOException {
    var settings = new freemarker.template.Configuration(freemarker.template.Configuration.VERSION_2_3_34);
    var template = new freemarker.template.Template("letter", new FileReader("letter.ftl"), settings);
    return step(Map.class, body -> {
      StringWriter letter = new StringWriter();
      template.process(Map.of("body", body), letter);
      return letter.toString();
    });
  }

  /** It would log a line for each element. */
  private static final java.util.logging.Logger JSON_LIB_LOG = java.util.logging.Logger.getLogger("net.sf.json");

  private static Processor xmlAsJson() {
    JSON_LIB_LOG.setLevel(java.util.logging.Level.OFF);
    var serializer = new net.sf.json.xml.XMLSerializer();
    serializer.setTypeHintsEnabled(false);
    serializer.setTypeHintsCompatibility(false);
    return step(String.class, xml -> serializer.read(xml).toString());
  }

  private static Processor mustache() throws IOException {
    var template = new DefaultMustacheFactory().compile(new FileReader("letter.mustache"), "letter");
    return step(Map.class, body -> template.execute(new StringWriter(), Map.of("body", body)).toString());
  }

  private static Processor jsonata() throws IOException {
    String text = Files.readString(Path.of("summary.jsonata"));
    ThreadLocal<Jsonata> expression = ThreadLocal.withInitial(() -> Jsonata.jsonata(text));
    return step(String.class, json -> expression.get().evaluate(JSON.readValue(json, Map.class)));
  }

  private static Processor jq(String filter) throws IOException {
    Scope functions = Scope.newEmptyScope();
    BuiltinFunctionLoader.getInstance().loadFunctions(Versions.JQ_1_6, functions);
    JsonQuery query = JsonQuery.compile(filter, Versions.JQ_1_6);
    return step(String.class, json -> {
      List<JsonNode> results = new ArrayList<>();
      query.apply(Scope.newChildScope(functions), JSON.readTree(json), results::add);
      return results.get(0);
    });
  }

  private static Processor jsonPath(String text) {
    JsonPath path = JsonPath.compile(text);
    Configuration jackson = Configuration.builder().jsonProvider(new JacksonJsonProvider()).build();
    return step(String.class, json -> path.read(json, jackson));
  }

  private static Processor validator() throws IOException {
    var schema = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7).getSchema(new FileInputStream("order.json"));
    return step(String.class, json -> schema.validate(JSON.readTree(json)).isEmpty() ? json : "refused");
  }

  private static byte[] gzip(byte[] bytes) throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var packer = new GZIPOutputStream(packed)) {
      packer.write(bytes);
    }
    return packed.toByteArray();
  }

  private static byte[] readAll(InputStream stream) throws IOException {
    try (stream) {
      return stream.readAllBytes();
    }
  }

  private static byte[] writeWorkbook(List<?> rows) throws IOException {
    try (var workbook = new SXSSFWorkbook()) {
      Sheet sheet = workbook.createSheet();
      writeRow(sheet.createRow(0), ((Map<?, ?>) rows.get(0)).keySet());
      for (Object row : rows) writeRow(sheet.createRow(sheet.getLastRowNum() + 1), ((Map<?, ?>) row).values());
      var file = new ByteArrayOutputStream();
      workbook.write(file);
      return file.toByteArray();
    }
  }

  private static void writeRow(Row row, Collection<?> values) {
    int column = 0;
    for (Object value : values) {
      if (value instanceof Number number) row.createCell(column++).setCellValue(number.doubleValue());
      else row.createCell(column++).setCellValue((String) value);
    }
  }

  private static List<Map<String, String>> readWorkbook(InputStream file) throws IOException {
    try (var workbook = new XSSFWorkbook(file)) {
      Iterator<Row> rows = workbook.getSheetAt(0).iterator();
      Row header = rows.next();
      DataFormatter formatter = new DataFormatter();
      List<Map<String, String>> records = new ArrayList<>();
      while (rows.hasNext()) {
        Map<String, String> record = new LinkedHashMap<>();
        for (Cell cell : rows.next())
          record.put(header.getCell(cell.getColumnIndex()).getStringCellValue(), formatter.formatCellValue(cell));
        records.add(record);
      }
      return records;
    }
  }
}
