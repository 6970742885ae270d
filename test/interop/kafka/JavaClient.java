import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** Kafka's own client. Each line of input is a request in JSON, and is answered by one line. Bytes are in hex. */
public class JavaClient {
  static final ObjectMapper JSON = new ObjectMapper();
  static final HexFormat HEX = HexFormat.of();
  static final Map<String, KafkaProducer<byte[], byte[]>> producers = new HashMap<>();
  static final List<Object> membersRecords = Collections.synchronizedList(new ArrayList<>());
  static volatile boolean isMember;
  static volatile int membersPartitions;
  static Thread member;
  static String brokers;
  static Admin admin;

  public static void main(String[] words) throws Exception {
    brokers = words[0];
    admin = Admin.create(Map.of("bootstrap.servers", brokers));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      Map<String, Object> answer = new HashMap<>();
      try {
        answer.put("result", answer(JSON.readTree(line)));
      } catch (Exception error) {
        answer.put("error", error.toString());
      }
      System.out.println(JSON.writeValueAsString(answer));
    }
    System.exit(0);
  }

  static Object answer(JsonNode request) throws Exception {
    String topic = request.path("topic").asText();
    String group = request.path("group").asText();
    int count = request.path("count").asInt(1);
    switch (request.get("do").asText()) {
      case "create" -> admin.createTopics(List.of(new NewTopic(topic, count, (short) 1).configs(textsOf(request.path("settings"))))).all().get();
      case "grow" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(count))).all().get();
      case "deleteFirst" -> admin.deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(count))).all().get();
      case "join" -> join(topic, group);
      case "send" -> { return send(topic, request); }
      case "read" -> { return read(topic); }
      case "offsets" -> {
        Map<String, Long> offsets = new TreeMap<>();
        admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach((partition, committed) -> offsets.put(partition.toString(), committed.offset()));
        return offsets;
      }
      case "members" -> {
        Map<String, Integer> members = new TreeMap<>();
        for (var one : admin.describeConsumerGroups(List.of(group)).all().get().get(group).members()) members.put(one.consumerId(), one.assignment().topicPartitions().size());
        return members;
      }
      case "member" -> { return Map.of("partitions", membersPartitions, "records", List.copyOf(membersRecords)); }
      case "take" -> {
        synchronized (membersRecords) {
          var taken = List.copyOf(membersRecords);
          membersRecords.clear();
          return taken;
        }
      }
      case "leave" -> {
        isMember = false;
        member.join();
      }
      default -> throw new IllegalArgumentException(request.toString());
    }
    return true;
  }

  static Map<String, String> textsOf(JsonNode object) {
    Map<String, String> texts = new LinkedHashMap<>();
    object.fieldNames().forEachRemaining(name -> texts.put(name, object.get(name).asText()));
    return texts;
  }

  static byte[] bytesOf(JsonNode hex) {
    return hex.isTextual() ? HEX.parseHex(hex.asText()) : null;
  }

  static String hexOf(byte[] bytes) {
    return bytes == null ? null : HEX.formatHex(bytes);
  }

  /** Gives each record's partition. `transaction` is commit or abort. */
  static List<Integer> send(String topic, JsonNode request) throws Exception {
    String codec = request.path("codec").asText("none");
    String transaction = request.path("transaction").asText("");
    var producer = producers.computeIfAbsent(codec + transaction.isEmpty(), name -> {
      Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", brokers, "compression.type", codec));
      // With more, a new partition may refuse the first batch and take the second, and the client never recovers.
      settings.put("max.in.flight.requests.per.connection", 1);
      if (!transaction.isEmpty()) settings.put("transactional.id", name);
      var made = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
      if (!transaction.isEmpty()) made.initTransactions();
      return made;
    });
    if (!transaction.isEmpty()) producer.beginTransaction();
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    for (JsonNode given : request.get("records")) {
      Integer partition = given.has("partition") ? given.get("partition").asInt() : null;
      Long time = given.has("timestamp") ? given.get("timestamp").asLong() : null;
      var record = new ProducerRecord<>(topic, partition, time, bytesOf(given.path("key")), bytesOf(given.path("value")));
      textsOf(given.path("headers")).forEach((name, hex) -> record.headers().add(name, HEX.parseHex(hex)));
      sent.add(producer.send(record));
    }
    producer.flush();
    if (transaction.equals("commit")) producer.commitTransaction();
    if (transaction.equals("abort")) producer.abortTransaction();
    List<Integer> partitions = new ArrayList<>();
    for (var one : sent) partitions.add(one.get().partition());
    return partitions;
  }

  static KafkaConsumer<byte[], byte[]> consumer(Map<String, Object> more) {
    Map<String, Object> settings = new HashMap<>(more);
    settings.putAll(Map.of("bootstrap.servers", brokers, "auto.offset.reset", "earliest", "fetch.max.wait.ms", 20));
    return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  static Map<String, Object> describe(ConsumerRecord<byte[], byte[]> record) {
    Map<String, String> headers = new HashMap<>();
    record.headers().forEach(header -> headers.put(header.key(), hexOf(header.value())));
    Map<String, Object> described = new HashMap<>(Map.of("partition", record.partition(), "offset", record.offset(), "timestamp", record.timestamp(), "headers", headers));
    described.put("key", hexOf(record.key()));
    described.put("value", hexOf(record.value()));
    return described;
  }

  /** All that the topic holds. */
  static List<Object> read(String topic) {
    try (var consumer = consumer(Map.of())) {
      var partitions = consumer.partitionsFor(topic).stream().map(one -> new TopicPartition(topic, one.partition())).toList();
      consumer.assign(partitions);
      var ends = consumer.endOffsets(partitions);
      List<Object> records = new ArrayList<>();
      while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition)))
        consumer.poll(Duration.ofMillis(50)).forEach(record -> records.add(describe(record)));
      return records;
    }
  }

  static void join(String topic, String group) {
    isMember = true;
    member = new Thread(() -> {
      try (var consumer = consumer(Map.of("group.id", group, "heartbeat.interval.ms", 100))) {
        consumer.subscribe(List.of(topic));
        while (isMember) {
          consumer.poll(Duration.ofMillis(50)).forEach(record -> membersRecords.add(describe(record)));
          membersPartitions = consumer.assignment().size();
        }
      }
    });
    member.start();
  }
}
