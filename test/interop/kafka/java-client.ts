import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { KAFKA } from "../peers/kafka.ts";
import { classPathOf, QUICK_START } from "../peers/maven.ts";

const toHex = (value) => (value === null || value === undefined ? null : Buffer.from(value).toString("hex"));
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

/** Kafka's Java client, as JavaClient.java offers it. Records are read as text in the given encoding. */
export async function startJavaClient(brokers) {
  const words = [
    ...QUICK_START,
    "-Xmx256m",
    "-cp",
    await classPathOf(KAFKA),
    join(import.meta.dirname, "JavaClient.java"),
  ];
  const child = spawn("java", [...words, brokers]);
  let complaints = "";
  child.stderr.on("data", (chunk) => {
    complaints += chunk;
  });
  const closed = once(child, "close");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ask = async (verb, request) => {
    child.stdin.write(`${JSON.stringify({ do: verb, ...request })}\n`);
    const { value } = await lines.next();
    const { result, error } = JSON.parse(value ?? JSON.stringify({ error: complaints }));
    if (error) throw new Error(error);
    return result;
  };
  const decoded = (records, encoding = "utf8") => {
    const text = (hex) => hex && Buffer.from(hex, "hex").toString(encoding);
    return records.map((one) => ({
      ...one,
      key: text(one.key),
      value: text(one.value),
      headers: mapValues(one.headers, text),
    }));
  };
  return {
    ask,
    create: (topic, count, settings = {}) => ask("create", { topic, count, settings }),
    /** A record may be just its value. */
    send(topic, given, more = {}) {
      const records = given
        .map((one) => (typeof one === "string" ? { value: one } : one))
        .map((one) => ({
          ...one,
          key: toHex(one.key),
          value: toHex(one.value),
          headers: mapValues(one.headers ?? {}, toHex),
        }));
      return ask("send", { topic, records, ...more });
    },
    read: async (topic, encoding) => decoded(await ask("read", { topic }), encoding),
    async member() {
      const { partitions, records } = await ask("member");
      return { partitions, records: decoded(records) };
    },
    /** What the member has read since the last time. */
    take: async () => decoded(await ask("take")),
    stop() {
      child.stdin.end();
      return closed;
    },
  };
}
