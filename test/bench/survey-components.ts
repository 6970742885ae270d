// The components that carry messages. `source` is a second route, from there to the sink. Peers that write promise the
// same durability.
import { createWriteStream, mkdirSync } from "node:fs";
import { open, readdir, rename, unlink, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { body, simple } from "caravanserai/routes";
import { pino } from "pino";
import { ITEMS, sink, TEXT } from "./survey-inputs.ts";

const items = (large) => ({ ...ITEMS, sizes: [1, large] });
const everyOne = (count) => count;
const inTurn = (send) => async (x) => {
  for (const item of x.body) await send(item);
};

/** Sends each item of a list to the endpoint that `uriOf` gives for a front end. */
const sendingEach = (name, input, uriOf, rest) => ({
  name,
  input,
  steps: (way) => [{ split: { simple: "${body}", steps: [{ to: { uri: uriOf(way), pattern: "InOnly" } }] } }],
  ts: (route, way) => route.setExchangePattern("InOnly").split(body()).to(uriOf(way)),
  ...rest,
});
const queueing = (name, input, uriOf, rest) =>
  sendingEach(name, input, uriOf, { source: uriOf, sunk: everyOne, ...rest });
const calling = (name, input, uri, rest) => ({
  name,
  input,
  steps: [{ to: { uri } }],
  ts: (route) => route.request(uri),
  ...rest,
});

async function flush(path, content) {
  const file = await open(path, content === undefined ? "r" : "wx");
  if (content !== undefined) await file.writeFile(content);
  await file.sync().finally(() => file.close());
}

function files({ folder, services, appendAndFlush, sshd, sftp }) {
  const written = join(folder, "out-hand");
  const inbox = join(folder, "in-hand");
  const lines = createWriteStream(join(folder, "lines-hand"));
  mkdirSync(written);
  const { drop } = services["survey.Files"];
  return [
    sendingEach("file:, writing", items(50), (way) => `file:${folder}/out-${way}?fileName=\${body}`, {
      async byHand(x) {
        await inTurn((item) =>
          flush(join(written, ".new"), item).then(() => rename(join(written, ".new"), join(written, item))),
        )(x);
        await flush(written);
      },
    }),
    sendingEach("file:, appending", items(1000), (way) => `file:${folder}?fileName=appended-${way}&fileExist=Append`, {
      byHand: (x) => inTurn((item) => new Promise((done) => lines.write(item, done)))(x).then(() => appendAndFlush("")),
    }),
    sendingEach("stream:file", items(1000), (way) => `stream:file?fileName=${folder}/lines-${way}`, {
      byHand: inTurn((item) => new Promise((done) => lines.write(`${item}\n`, done))),
    }),
    {
      name: "file:, reading",
      input: { ...ITEMS, sizes: [20, 200] },
      sunk: everyOne,
      source: (way) =>
        `file:${folder}/in-${way}?delete=true&initialDelay=0&delay=5&readLockCheckInterval=1&greedy=true`,
      steps: (way) => [{ bean: { ref: "survey.Files", method: `drop('${way}', \${body}, \${header.serial})` } }],
      ts: (route, way) => route.process((x) => drop(way, x.body, x.headers.get("serial"))),
      async byHand(x) {
        drop("hand", x.body, x.headers.get("serial"));
        for (const path of (await readdir(inbox)).map((name) => join(inbox, name))) {
          await writeFile(`${path}.lock`, "mine", { flag: "wx" });
          sink();
          await unlink(path).then(() => unlink(`${path}.lock`));
        }
      },
    },
    {
      ...calling("sftp:, writing", TEXT, `${sshd.url}/?fileName=ours&forceWrites=false&${sshd.login}`),
      peer: "ssh2",
      async byHand(x) {
        await promisify(sftp.writeFile.bind(sftp))(".new", x.body);
        await promisify(sftp.ext_openssh_rename.bind(sftp))(".new", "theirs");
      },
    },
  ];
}

function web({ echoPort, jettyPort, mailPort, mailer }) {
  const post = async (x) => {
    const response = await new Promise((resolve) =>
      request({ host: "127.0.0.1", port: echoPort, method: "POST" }, resolve).end(x.body),
    );
    x.body = Buffer.concat(await response.toArray()).toString();
  };
  const served = (way) => `http://127.0.0.1:${jettyPort}/${way}`;
  const asText = { convertBodyTo: { type: "String" } };
  const posting = (name, uriOf, rest) => ({
    name,
    input: TEXT,
    peer: "node:http",
    byHand: post,
    steps: (way) => [{ to: { uri: uriOf(way) } }, asText],
    ts: (route, way) => route.request(uriOf(way)).convertBodyTo("String"),
    ...rest,
  });
  return [
    posting("http:", () => `http://127.0.0.1:${echoPort}/echo`),
    posting("http: to jetty:", served, { source: (way) => `jetty:${served(way)}` }),
    calling("smtp:", TEXT, `smtp://127.0.0.1:${mailPort}?from=a@shop.test&to=b@shop.test&subject=Orders`, {
      peer: "Nodemailer",
      byHand: (x) => mailer.sendMail({ from: "a@shop.test", to: "b@shop.test", subject: "Orders", text: x.body }),
    }),
  ];
}

function databases({ database }) {
  const input = { unit: "rows", sizes: [1, 3000], body: (count) => count };
  const query = "select n, 'Part ' || n as name, n / 7.0 as price from generate_series(1, #) n";
  const literal = query.replace("#", "${body}");
  const byHand = async (x) => {
    x.body = (
      await database.query(
        query.replace("#", () => "$1"),
        [x.body],
      )
    ).rows;
  };
  return [
    calling("sql:, selecting", input, `sql:${query}`, { peer: "pg", byHand }),
    {
      name: "jdbc:, selecting",
      input,
      peer: "pg",
      byHand,
      steps: [{ setBody: { simple: literal } }, { to: { uri: "jdbc:db" } }],
      ts: (route) => route.setBody(simple(literal)).request("jdbc:db"),
    },
  ];
}

function messaging({ folder, appendAndFlush, mosquitto, publisher }) {
  const logger = pino(pino.destination(join(folder, "hand.log")));
  const topic = (way) => `paho:survey/${way}?brokerUrl=tcp://127.0.0.1:${mosquitto.port}&qos=1`;
  publisher.subscribe("survey/hand", { qos: 1 }).on("message", sink).stream.setNoDelay();
  return [
    queueing("seda:", items(5000), (way) => `seda:${way}`, { byHand: (x) => x.body.forEach(() => setImmediate(sink)) }),
    queueing("jms:, durable", items(200), (way) => `jms:queue:kept.${way}`, {
      byHand: inTurn((item) => appendAndFlush(item).then(sink)),
    }),
    queueing("jms:, durable, useAsyncSend", items(2000), (way) => `jms:queue:flowing.${way}?useAsyncSend=true`, {
      byHand: (x) => appendAndFlush(x.body.join("")).then(() => x.body.forEach(sink)),
    }),
    queueing("jms:, not durable", items(2000), (way) => `jms:queue:passing.${way}?deliveryPersistent=false`, {
      byHand: inTurn(() => new Promise(setImmediate).then(sink)),
    }),
    queueing("paho:", items(100), topic, {
      peer: "MQTT.js",
      byHand: inTurn((item) => publisher.publishAsync("survey/hand", item, { qos: 1 })),
    }),
    sendingEach("log:", items(1000), () => "log:survey", {
      peer: "pino",
      byHand: (x) => x.body.forEach((item) => logger.info("Exchange[Body: %s]", item)),
    }),
    {
      name: "log",
      input: items(1000),
      steps: [{ split: { simple: "${body}", steps: [{ log: { message: "Got ${body}" } }] } }],
      ts: (route) => route.split(body()).log("Got ${body}"),
      peer: "pino",
      byHand: (x) => x.body.forEach((item) => logger.info("Got %s", item)),
    },
  ];
}

export const components = (around) => [files, web, databases, messaging].flatMap((group) => group(around));
