import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.gson.ExclusionStrategy;
import com.google.gson.FieldAttributes;
import java.io.*;
import java.security.*;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.*;
import java.util.*;
import javax.crypto.spec.*;
import org.apache.camel.Exchange;
import org.apache.camel.component.dataset.*;
import org.apache.camel.component.gson.GsonDataFormat;
import org.apache.camel.converter.crypto.CryptoDataFormat;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.spi.DataFormat;
import org.apache.camel.support.DefaultExchange;
import org.jasypt.encryption.pbe.StandardPBEStringEncryptor;
import org.jasypt.iv.RandomIvGenerator;
import org.jasypt.salt.ZeroSaltGenerator;

/** Encrypts and signs with jasypt and Camel, opens what we have encrypted and signed, and writes key stores. */
public class KeysJudge {
  record Secret(String algorithm, boolean iv, boolean unsalted, String output, int iterations, String ours) {}

  record Cipher(String algorithm, byte[] key, byte[] iv, boolean inline, String mac, byte[] ours) {}

  record Signed(String algorithm, String kind, byte[] privateKey, byte[] publicKey, String ours) {}

  record Input(String text, List<Secret> secrets, List<Cipher> ciphers, List<Signed> signatures, byte[] key, String certificate, byte[] secret) {}

  static class Greeting {
    String text = "hello";
    String cached = "left out";
    String unset;
    Map<String, Integer> counts = Map.of("cached", 1);
  }

  private static final DefaultCamelContext CAMEL = new DefaultCamelContext();

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Input input = json.readValue(new File(arguments[0]), Input.class);
    CAMEL.start();
    List<Object> secrets = new ArrayList<>(), ciphers = new ArrayList<>(), signatures = new ArrayList<>();
    for (Secret one : input.secrets()) secrets.add(secret(one, input.text()));
    for (Cipher one : input.ciphers()) ciphers.add(cipher(one, input.text()));
    for (Signed one : input.signatures()) signatures.add(signature(one, input.text()));
    for (String type : List.of("JKS", "JCEKS", "PKCS12")) writeStores(type, input);
    json.writeValue(new File(arguments[1]), Map.of("secrets", secrets, "ciphers", ciphers, "signatures", signatures, "gson", gson(), "sets", sets()));
    Runtime.getRuntime().halt(0);
  }

  private static Object secret(Secret one, String text) {
    var encryptor = new StandardPBEStringEncryptor();
    encryptor.setPassword("master");
    encryptor.setAlgorithm(one.algorithm());
    encryptor.setStringOutputType(one.output());
    encryptor.setKeyObtentionIterations(one.iterations());
    if (one.iv()) encryptor.setIvGenerator(new RandomIvGenerator());
    if (one.unsalted()) encryptor.setSaltGenerator(new ZeroSaltGenerator());
    if (one.algorithm().endsWith("-BC")) encryptor.setProvider(new org.bouncycastle.jce.provider.BouncyCastleProvider());
    return Map.of("theirs", encryptor.encrypt(text), "opened", encryptor.decrypt(one.ours()));
  }

  private static byte[] marshal(DataFormat format, Object body) throws Exception {
    var written = new ByteArrayOutputStream();
    format.marshal(new DefaultExchange(CAMEL), body, written);
    return written.toByteArray();
  }

  private static Object cipher(Cipher one, String text) throws Exception {
    var format = new CryptoDataFormat(one.algorithm(), new SecretKeySpec(one.key(), one.algorithm().split("/")[0]));
    if (one.algorithm().contains("GCM")) format.setAlgorithmParameterSpec(new GCMParameterSpec(128, one.iv()));
    else format.setInitVector(one.iv());
    format.setShouldInlineInitializationVector(one.inline());
    if ("none".equals(one.mac())) format.setShouldAppendHMAC(false);
    else if (one.mac() != null) format.setMacAlgorithm(one.mac());
    Object opened = format.unmarshal(new DefaultExchange(CAMEL), new ByteArrayInputStream(one.ours()));
    return Map.of("theirs", marshal(format, text), "opened", CAMEL.getTypeConverter().convertTo(String.class, opened));
  }

  private static Object signature(Signed one, String text) throws Exception {
    var keys = KeyFactory.getInstance(one.kind());
    var template = CAMEL.createProducerTemplate();
    Exchange signed = template.send("crypto:sign:a?algorithm=" + one.algorithm(), exchange -> {
      exchange.getIn().setBody(text);
      exchange.getIn().setHeader("CamelSignaturePrivateKey", keys.generatePrivate(new PKCS8EncodedKeySpec(one.privateKey())));
    });
    Exchange verified = template.send("crypto:verify:a?algorithm=" + one.algorithm(), exchange -> {
      exchange.getIn().setBody(text);
      exchange.getIn().setHeader("CamelDigitalSignature", one.ours());
      exchange.getIn().setHeader("CamelSignaturePublicKeyOrCert", keys.generatePublic(new X509EncodedKeySpec(one.publicKey())));
    });
    return Map.of(
        "theirs", signed.getMessage().getHeader("CamelDigitalSignature", String.class),
        "verified", !verified.isFailed(),
        "headers", verified.getMessage().getHeaders().keySet());
  }

  private static void writeStores(String type, Input input) throws Exception {
    Certificate certificate = CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(input.certificate().getBytes()));
    char[] keyPassword = (type.equals("PKCS12") ? "of-store" : "of-key").toCharArray();
    KeyStore keys = KeyStore.getInstance(type), trust = KeyStore.getInstance(type);
    keys.load(null, null);
    trust.load(null, null);
    if (!type.equals("JKS")) keys.setKeyEntry("Shared", new SecretKeySpec(input.secret(), "AES"), keyPassword, null);
    keys.setKeyEntry("Ada", KeyFactory.getInstance("RSA").generatePrivate(new PKCS8EncodedKeySpec(input.key())), keyPassword, new Certificate[] {certificate});
    trust.setCertificateEntry("Ada", certificate);
    keys.store(new FileOutputStream("keys." + type), "of-store".toCharArray());
    trust.store(new FileOutputStream("trust." + type), "of-store".toCharArray());
  }

  private static String gson() throws Exception {
    var format = new GsonDataFormat(Greeting.class);
    format.setExclusionStrategies(List.of(new ExclusionStrategy() {
      public boolean shouldSkipField(FieldAttributes field) {
        return field.getDeclaringClass() == Greeting.class && field.getName().equals("cached");
      }

      public boolean shouldSkipClass(Class<?> type) {
        return false;
      }
    }));
    format.start();
    return new String(marshal(format, new Greeting()));
  }

  private static Object sets() throws Exception {
    var list = new ListDataSet(List.of("a", "b"));
    list.setSize(3);
    Map<String, DataSet> sets = Map.of(
        "simple", new SimpleDataSet(), "list", list, "whole", new FileDataSet("bodies.txt"), "parted", new FileDataSet("bodies.txt", "\\r?\\n"));
    Map<String, Object> bodies = new HashMap<>();
    for (var set : sets.entrySet()) {
      List<Object> made = new ArrayList<>();
      for (long index = 0; index < set.getValue().getSize(); index++) {
        Exchange exchange = new DefaultExchange(CAMEL);
        set.getValue().populateMessage(exchange, index);
        made.add(exchange.getIn().getBody());
      }
      bodies.put(set.getKey(), made);
    }
    return bodies;
  }
}
