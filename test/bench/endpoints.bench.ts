// Timers, and endpoints that reach a server on loopback, each beside the bare library in the same process. Three rounds in
// turns. A backlog is timed from its route's start until the last message has been routed, and its bytes are checked.
// The p99 of a backlog is of the gaps between messages, and that of timers is of their lateness.
// The library alone does the least: it lists, fetches and deletes one message at a time, keeps no copy and claims nothing.
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import pg from "pg";
import ssh2 from "ssh2";
import { startDovecot } from "../interop/peers/dovecot.ts";
import { startOpenSsh } from "../interop/peers/openssh.ts";
import { startPostgres } from "../interop/peers/postgres.ts";
import { startBroker } from "../support/broker.ts";
import { makeCertificate } from "../support/certificates.ts";
import { until, writeFiles } from "../support/index.ts";
import { sqsClient } from "../support/sqs.ts";
import { inTurns, percentile } from "./rounds.ts";
import { isChosen, SCALE } from "./servers.ts";

const ROUNDS = { rounds: Math.ceil(3 * SCALE) };
const AT_ONCE = "initialDelay=0&delay=5";
const KB = 1024;
const textOf = (size) => `${"x".repeat(63)}\n`.repeat(size / 64);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const sizeName = (size) => (size < KB * KB ? `${size / KB} KB` : `${size / KB / KB} MB`);
let serial = 0;

/** `work` is told of each message's length through its argument. */
async function backlog(count, size, work) {
  const moments = [performance.now()];
  let bytes = 0;
  await work((length) => {
    moments.push(performance.now());
    bytes += length;
  });
  await until(() => moments.length > count, "the backlog", 60_000);
  if (moments.length !== count + 1 || bytes < count * size)
    throw new Error(`${moments.length - 1} brought ${bytes} bytes.`);
  const gaps = moments.slice(1).map((moment, index) => moment - moments[index]);
  return { value: (count * 1000) / (moments.at(-1) - moments[0]), p99: percentile(gaps, 0.99) };
}

async function withRoutes(box, routes, use) {
  await box.deploy("bench.ts", `import { from } from "caravanserai/routes"; export const routes = [${routes.join()}];`);
  return use().finally(() => box.undeploy("bench.ts"));
}

/** `meanwhile` sends, for a source that has no backlog. */
function consumed(box, uri, count, size, meanwhile = () => Promise.resolve()) {
  const route = `from(${JSON.stringify(uri)}, { id: "bench", autoStartup: false }).process((x) => globalThis.arrived(x.bytes().length))`;
  const consume = async (arrived) => {
    globalThis.arrived = arrived;
    await box.exec("camel:route-start bench");
    await meanwhile();
  };
  return withRoutes(box, [route], () => backlog(count, size, consume));
}

function inLoop(count, size, call) {
  return backlog(count, size, async (arrived) => {
    for (let sent = 0; sent < count; sent++) arrived(await call());
  });
}

async function* compare(name, library, shapes, { fill = () => Promise.resolve(), ours, bare }) {
  for (const [count, size] of shapes) {
    const filled = (take) => async () => {
      const place = `bench${++serial}`;
      await fill(place, count, size);
      return take(place, count, size);
    };
    const figures = await inTurns({ ours: filled(ours), bare: filled(bare) }, ROUNDS);
    const peer = { name: library, value: figures.bare };
    yield { name: `${name}, ${count} of ${sizeName(size)}`, unit: "/s", ours: figures.ours, peer };
  }
}

async function* sftp(box) {
  const server = await startOpenSsh();
  const privateKey = await readFile(server.privateKeyFile);
  async function download(folder, arrived) {
    const client = new ssh2.Client();
    await new Promise((resolve) =>
      client.on("ready", resolve).connect({ host: "127.0.0.1", port: server.port, username: server.user, privateKey }),
    );
    const session = await promisify(client.setNoDelay(true).sftp.bind(client))();
    const ask = (verb, ...words) => promisify(session[verb].bind(session))(...words);
    for (const { filename } of await ask("readdir", folder)) {
      await ask("fastGet", `${folder}/${filename}`, join(server.root, "fetched"));
      arrived((await readFile(join(server.root, "fetched"))).length);
      await ask("unlink", `${folder}/${filename}`);
    }
    client.end();
  }
  const options = `${server.login}&${AT_ONCE}&readLockCheckInterval=5&delete=true`;
  yield* compare(
    "SFTP reading",
    "ssh2",
    [
      [100, KB],
      [1000, KB],
      [2, 30 * KB * KB],
    ],
    {
      fill(folder, count, size) {
        mkdirSync(join(server.root, folder));
        writeFiles(join(server.root, folder), Object.fromEntries(times(count, (index) => [index, textOf(size)])));
      },
      ours: (folder, count, size) => consumed(box, `${server.url}/${folder}?${options}`, count, size),
      bare: (folder, count, size) => backlog(count, size, (arrived) => download(folder, arrived)),
    },
  );
  await server.stop();
}

async function* imap(box) {
  const certificate = makeCertificate();
  const server = await startDovecot(certificate);
  await box.exec("features:install imap-driver");
  const options = `password=${server.password}&caFile=file:${certificate.certFile}&${AT_ONCE}`;
  const read = (arrived) => async (client) => {
    for (const uid of await client.search({ seen: false }, { uid: true })) {
      arrived((await client.fetchOne(uid, { source: true }, { uid: true })).source.length);
      await client.messageFlagsAdd(String(uid), ["\\Seen"], { uid: true });
    }
  };
  yield* compare(
    "IMAP",
    "imapflow, unparsed",
    [
      [50, KB],
      [500, KB],
      [2, 5 * KB * KB],
    ],
    {
      fill: (user, count, size) =>
        server.asUser(user, "INBOX", async (client) => {
          for (let index = 0; index < count; index++)
            await client.append("INBOX", `From: a@partner.test\r\n\r\n${textOf(size)}`);
        }),
      ours: (user, count, size) => consumed(box, `imaps://${user}@127.0.0.1:${server.tlsPort}?${options}`, count, size),
      bare: (user, count, size) => backlog(count, size, (arrived) => server.asUser(user, "INBOX", read(arrived))),
    },
  );
  await server.stop();
}

async function* sqs(box) {
  const broker = await startBroker({ features: ["broker-sqs"], connectors: { sqs: "sqs" } });
  const client = sqsClient(broker.ports.sqs);
  await box.exec("features:install sqs-driver");
  const at = (queue) =>
    `aws2-sqs:${queue}?accessKey=made-up&secretKey=made-up&uriEndpointOverride=http://127.0.0.1:${broker.ports.sqs}`;
  const create = (QueueName) => client.createQueue({ QueueName });
  const send = (queue, size) => client.sendMessage({ QueueUrl: client.urlOf(queue), MessageBody: textOf(size) });
  async function receive(queue, count, arrived) {
    const QueueUrl = client.urlOf(queue);
    for (let left = count; left > 0;) {
      const { Messages } = await client.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
      for (const { Body } of Messages) arrived(Body.length);
      await client.deleteMessageBatch({
        QueueUrl,
        Entries: Messages.map(({ ReceiptHandle }, index) => ({ Id: `${index}`, ReceiptHandle })),
      });
      left -= Messages.length;
    }
  }
  const shapes = [
    [400, KB],
    [40, 200 * KB],
  ];
  yield* compare("SQS sending", "AWS's client", shapes, {
    fill: create,
    ours: (queue, count, size) => produced(box, at(queue), count, size),
    bare: (queue, count, size) => inLoop(count, size, () => send(queue, size).then(() => size)),
  });
  yield* compare("SQS receiving", "AWS's client", shapes, {
    async fill(queue, count, size) {
      await create(queue);
      for (let sent = 0; sent < count; sent += 10) await Promise.all(times(10, () => send(queue, size)));
    },
    ours: (queue, count, size) => consumed(box, at(queue), count, size),
    bare: (queue, count, size) => backlog(count, size, (arrived) => receive(queue, count, arrived)),
  });
  await broker.stop().finally(() => client.destroy());
}

function produced(box, uri, count, size) {
  const body = textOf(size);
  const route = `from("direct:in").to(${JSON.stringify(uri)}).setBody((x) => x.bytes().length)`;
  return withRoutes(box, [route], () =>
    inLoop(count, size, async () => (await box.request("direct:in", { body })).body),
  );
}

function exec(box) {
  async function cat(size) {
    const running = promisify(execFile)("cat", { encoding: "buffer", maxBuffer: Infinity });
    running.child.stdin.end(textOf(size));
    return (await running).stdout.length;
  }
  return compare(
    "exec: of cat",
    "execFile",
    [
      [50, KB],
      [3, 20 * KB * KB],
    ],
    {
      ours: (_name, count, size) => produced(box, "exec:cat", count, size),
      bare: (_name, count, size) => inLoop(count, size, () => cat(size)),
    },
  );
}

async function* pgevent(box) {
  const server = await startPostgres();
  const notify = (channel, count, size) =>
    server.query(
      `select count(pg_notify('${channel}', rpad(n::text, ${size}, 'x'))) from generate_series(1, ${count}) n`,
    );
  const listens = (channel) =>
    until(async () => (await server.query(`select from pg_stat_activity where query ~* '^listen.*${channel}'`)).length);
  const at = (channel) =>
    `pgevent:${server.host}:${server.port}/${server.database}/${channel}?user=${server.user}&pass=${server.password}`;
  yield* compare(
    "pgevent: listening",
    "pg",
    [
      [10_000, KB / 16],
      [100_000, KB / 16],
      [5000, 7 * KB],
    ],
    {
      ours: (channel, count, size) =>
        consumed(box, at(channel), count, size, () => listens(channel).then(() => notify(channel, count, size))),
      async bare(channel, count, size) {
        const client = new pg.Client(server.url);
        const listen = async (arrived) => {
          await client.on("notification", ({ payload }) => arrived(payload.length)).connect();
          await client.query(`listen ${channel}`);
          await listens(channel);
          await notify(channel, count, size);
        };
        return backlog(count, size, listen).finally(() => client.end());
      },
    },
  );
  await server.stop();
}

/** Gives the CPU time of a firing in µs. `fired` of a timer gets how late it is. */
async function firings(seconds) {
  const lateness = [];
  globalThis.fired = (late) => lateness.push(late);
  const before = process.cpuUsage();
  await sleep(seconds * 1000);
  const { user, system } = process.cpuUsage(before);
  return { value: (user + system) / lateness.length, p99: percentile(lateness, 0.99) };
}

function bareTimers(count, period) {
  const timers = times(count, () => {
    let last = performance.now();
    return setInterval(() => {
      globalThis.fired(Math.max(0, performance.now() - last - period));
      last = performance.now();
    }, period);
  });
  return firings(1).finally(() => timers.forEach(clearInterval));
}

const TIMERS = [
  { name: "timer:", count: 1, period: 10 },
  { name: "timer:", count: 1000, period: 100 },
  { name: "quartz:", count: 1000, period: 1000 },
];

async function* timers(box) {
  globalThis.fired = () => undefined;
  for (const { name, count, period } of TIMERS) {
    const uriOf = (index) =>
      name === "timer:" ? `timer:t${index}?delay=0&period=${period}` : `quartz:t${index}?cron=*+*+*+*+*+?`;
    const step = `(x) => { const now = Date.now(); globalThis.fired(${name === "timer:" ? `Math.max(0, now - (last.get(x.routeId) ?? now) - ${period})` : "now % 1000"}); last.set(x.routeId, now); }`;
    const routes = `...((last) => ${JSON.stringify(times(count, uriOf))}.map((uri) => from(uri).process(${step})))(new Map())`;
    const { ours } = await withRoutes(box, [routes], () => inTurns({ ours: () => firings(1) }, ROUNDS));
    const { bare } = await inTurns({ bare: () => bareTimers(count, period * 0.99) }, ROUNDS);
    const peer = { name: "setInterval", value: bare };
    yield {
      name: `${count} of ${name} every ${period} ms`,
      unit: "µs of CPU a firing",
      lowerIsBetter: true,
      ours,
      peer,
    };
  }
}

export default async function* () {
  const box = await startContainer({ features: ["camel-core"] });
  try {
    for (const rows of [timers, exec, pgevent, sftp, imap, sqs]) if (isChosen(rows.name)) yield* rows(box);
  } finally {
    await box.stop();
  }
}
