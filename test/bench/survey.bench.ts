// Every pattern, language, data format and component, as an XML, a YAML and a TypeScript route, on a small and a large
// input; and the shell. The peer is the same work written by hand, or a library, inside a route of one `process` step,
// so that both pay for the request. Replies are compared. A time is the best of several short turns, taken in rotation
// after a warm-up. A row shows the size and the front end that are furthest from the peer; the furthest come first.
// Times are for one item, line or row. Sources that only keep time (timer:, cron:, master:) have no cost for each
// message; mock: and event: serve tests and operators. SURVEY=REGEXP runs only the workloads whose names match, and
// shows every size and front end.
import { deepStrictEqual } from "node:assert";
import { from } from "caravanserai/routes";
import { components } from "./survey-components.ts";
import { content } from "./survey-content.ts";
import { xmlFile, yamlFile } from "./survey-files.ts";
import { arrivals, headersOf } from "./survey-inputs.ts";
import { patterns } from "./survey-patterns.ts";
import { deployRoutes, deployShared } from "./survey-shared.ts";
import { shell } from "./survey-shell.ts";
import { startSurroundings } from "./survey-surroundings.ts";

const WAYS = ["XML", "YAML", "TypeScript", "hand"];
const WARM_UP_MS = 40;
const TURN_MS = 8;
const TURNS = 5;
const only = process.env.SURVEY && new RegExp(process.env.SURVEY, "i");

/** Microseconds for one call of each contender. */
async function race(contenders) {
  const turn = async (call, milliseconds) => {
    const began = performance.now();
    let calls = 0;
    do await call(++calls);
    while (performance.now() - began < milliseconds);
    return ((performance.now() - began) * 1000) / calls;
  };
  const best = contenders.map(() => Infinity);
  for (const call of contenders) await turn(call, WARM_UP_MS);
  for (let round = 0; round < TURNS; round++)
    for (const [index, call] of contenders.entries()) best[index] = Math.min(best[index], await turn(call, TURN_MS));
  return best;
}

async function deploy(box, { steps, ts, byHand, source }) {
  const declared = (way) => [
    [`direct:${way}`, steps.call ? steps(way) : steps],
    ...(source ? [[source(way), [{ to: { uri: "direct:sink" } }]]] : []),
  ];
  await box.deploy("as-xml.xml", xmlFile(declared("XML")));
  await box.deploy("as-yaml.yaml", yamlFile(declared("YAML")));
  const consumers = source ? [from(source("TypeScript")).to("direct:sink")] : [];
  await deployRoutes(box, "as-code.ts", [
    ts(from("direct:TypeScript"), "TypeScript"),
    from("direct:hand").process(byHand),
    ...consumers,
  ]);
}

async function* throughRoutes(box, workload) {
  const { name, input, sunk, renew, peer = "by hand" } = workload;
  const sent = WAYS.map(() => 0);
  await deploy(box, workload);
  for (const size of input.sizes) {
    const body = input.body(size);
    const headers = headersOf(input, size);
    const calls = WAYS.map((way, index) => {
      const uri = `direct:${way}`;
      return () => {
        const arrived = sunk && arrivals(sunk(size));
        const request = { body: renew ? renew(body, sent[index]) : body, headers };
        sent[index] += size;
        headers.serial = sent[index];
        const reply = box.request(uri, request);
        return arrived ? reply.then((value) => arrived.then(() => value)) : reply;
      };
    });
    const replies = [];
    for (const call of calls) replies.push((await call()).body);
    if (!sunk)
      for (const [index, reply] of replies.entries())
        deepStrictEqual(reply, replies.at(-1), `${name} gives another reply as ${WAYS[index]}.`);
    const times = await race(calls);
    const items = input.unit === "headers" ? 1 : size;
    for (const [index, way] of WAYS.slice(0, -1).entries())
      yield { name, detail: `${size} ${input.unit}, ${way}`, items, ours: times[index], peer, theirs: times.at(-1) };
  }
  for (const file of ["as-xml.xml", "as-yaml.yaml", "as-code.ts"]) await box.undeploy(file);
}

async function* throughShell({ name, unit, sizes, arrange, peer = "by hand" }) {
  for (const size of sizes) {
    const [ours, theirs] = await race(await arrange(size));
    yield { name, detail: `${size} ${unit}`, items: size, ours, peer, theirs };
  }
}

const distance = ({ ours, theirs }) => ours / theirs;
const byDistance = (first, second) => distance(second) - distance(first);

export default async function* rows() {
  const around = await startSurroundings();
  const { box } = around;
  const shown = [];
  try {
    await deployShared(box, around.services);
    for (const workload of [...patterns(around), ...content(), ...components(around), ...shell(around)].filter(
      ({ name }) => !only || only.test(name),
    )) {
      const cells = [];
      for await (const cell of workload.arrange ? throughShell(workload) : throughRoutes(box, workload))
        cells.push(cell);
      shown.push(...(only ? cells : cells.sort(byDistance).slice(0, 1)));
    }
  } finally {
    await around.stop();
  }
  for (const { name, detail, items, ours, peer, theirs } of only ? shown : shown.sort(byDistance)) {
    yield {
      name: `${name} (${detail})`,
      unit: "µs",
      lowerIsBetter: true,
      ours: ours / items,
      peer: { name: peer, value: theirs / items },
    };
  }
}
