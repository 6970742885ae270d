// The workloads of files.bench.ts. Plain JavaScript, so that no TypeScript loader counts towards their memory.
import { createReadStream, existsSync, linkSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";

const routes = (content) => `<routes xmlns="http://camel.apache.org/schema/spring"><route>${content}</route></routes>`;
const fieldsOf = (line) => line.slice(line.indexOf("[]: ") + 4).split(" ");
const peak = () => process.resourceUsage().maxRSS / 1024;

async function inContainer(work) {
  const box = await startContainer({ features: ["camel-core"] });
  return work(box).finally(() => box.stop());
}

/** The last of several rounds, each of which reads the file. */
function throughRoute(file, rounds, steps) {
  return inContainer(async (box) => {
    const source = `
      import { body, from, tokenize } from "caravanserai/routes";
      let began = 0, count = 0;
      const fields = (x) => { x.body = (${fieldsOf})(x.body); count++; };
      const row = () => { count++; };
      export const routes = [
        from("file:in?delete=true&initialDelay=0&delay=50&readLockCheckInterval=50")
          .process(() => { began = performance.now(); count = 0; })
          ${steps}
          .setBody(() => ({ count, seconds: (performance.now() - began) / 1000 })).to("mock:end"),
      ];`;
    await box.deploy("bench.ts", source);
    mkdirSync(join(box.home, "in"), { recursive: true });
    for (let round = 0; round < rounds; round++) {
      linkSync(file, join(box.home, "in", `${round}`));
      while (box.mock("end").received.length === round) await sleep(50);
    }
    return { ...box.mock("end").received.at(-1).body, peak: peak() };
  });
}

async function lastOf(rounds, read) {
  for (let round = 1; round < rounds; round++) await read();
  const began = performance.now();
  return { count: await read(), seconds: (performance.now() - began) / 1000 };
}

const workloads = {
  split: (file, rounds) =>
    throughRoute(file, rounds, '.split(tokenize("\\n"), { streaming: true }).process(fields).end()'),
  csv: (file, rounds) =>
    throughRoute(
      file,
      rounds,
      '.unmarshal("csv", { useMaps: true, lazyLoad: true }).split(body(), { streaming: true }).process(row).end()',
    ),
  loop: (file, rounds) =>
    lastOf(rounds, async () => {
      let count = 0;
      let rest = "";
      for await (const chunk of createReadStream(file, "utf8")) {
        const lines = (rest + chunk).split("\n");
        rest = lines.pop();
        for (const line of lines) if (fieldsOf(line).length === 11) count++;
      }
      return count;
    }),
  async papa(file, rounds) {
    const { default: Papa } = await import("papaparse");
    return lastOf(
      rounds,
      () =>
        new Promise((resolve) => {
          let count = 0;
          Papa.parse(createReadStream(file, "utf8"), {
            header: true,
            skipEmptyLines: true,
            chunk: ({ data }) => {
              count += data.length;
            },
            complete: () => resolve(count),
          });
        }),
    );
  },
  xpath: () =>
    inContainer(async (box) => {
      const lane = (name) => `<setHeader name="lane"><constant>${name}</constant></setHeader>`;
      await box.deploy(
        "bench.xml",
        routes(`<from uri="direct:in"/><setHeader name="source"><constant>bench</constant></setHeader>
        <choice><when><xpath>/order/customer/@tier = 'gold'</xpath>${lane("A")}</when><when><xpath>/order/customer/@tier = 'silver'</xpath>${lane("B")}</when>
        <otherwise>${lane("C")}</otherwise></choice><setBody><simple>\${header.source}/\${header.lane}: \${header.tier}</simple></setBody>`),
      );
      const items = Array.from(
        { length: 11 },
        (_, k) =>
          `<item sku="SKU-${String(k).padStart(4, "0")}"><name>Part number ${String(k).padStart(2, "0")}</name><qty>${(k % 9) + 1}</qty><price>19.95</price></item>`,
      ).join("");
      const messages = ["gold", "silver", "bronze"].map((tier, id) => ({
        body: `<order id="${id}"><customer tier="${tier}"><name>Example Customer</name></customer><items>${items}</items></order>`,
        headers: { tier },
        expected: `bench/${"ABC"[id]}: ${tier}`,
      }));
      const rateOver = async (ms) => {
        let count = 0;
        const began = performance.now();
        for (; performance.now() - began < ms; count++) {
          const message = messages[count % 3];
          if ((await box.request("direct:in", message)).body !== message.expected) throw new Error("A wrong reply.");
        }
        return count / ((performance.now() - began) / 1000);
      };
      await rateOver(1000);
      return { rate: await rateOver(2000) };
    }),
  byName: () =>
    inContainer(async (box) => {
      const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]);
      await box.deploy(
        "bench.xml",
        routes(`<from uri="file:.?noop=true&amp;fileName=message1.xml"/>
        <setBody><simple>header.CamelFileName</simple></setBody><to uri="file:out"/>`),
      );
      const before = bytesRead();
      writeFileSync(join(box.home, "message1.xml"), "");
      truncateSync(join(box.home, "message1.xml"), 2 ** 30);
      while (!existsSync(join(box.home, "out/message1.xml"))) await sleep(50);
      return { read: bytesRead() - before };
    }),
};

const [name, file, rounds] = process.argv.slice(2);
console.log(JSON.stringify(await workloads[name](file, Number(rounds))));
