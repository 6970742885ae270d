// Each pattern, language and data format of the survey beside Camel 4.22.3, from the same route XML, on a small and a
// large input. Each side is fed from inside its own process, as a source would: it makes an exchange, sets its headers,
// and hands it to the route. Replies, and what reaches the sink, are compared first.
//
// Camel has no JMX, no message history, no stream caching and no copy of the original message, a fixed heap of 2 GB and
// the parallel collector. It runs with one and with two calling threads, and the better counts. We have one caller, or
// 64 for a small input that may wait for the disk. All routes are loaded at once on both sides, and are
// warmed in several passes. A figure is the median of short turns, taken in rotation; p99 is that of a request.
//
// SURVEY=REGEXP runs only the workloads whose names match. WARM_UP_MS is the warm-up for each size on each side.
// POOLED=1 turns on Camel's pooling of exchanges. That is off, since it is slower with two threads, and with it a split
// gives wrong parts here.
import { setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { startContainer } from "caravanserai/testing";
import { temporaryFolder } from "../support/index.ts";
import { geometricMean, inTurns, percentile } from "./rounds.ts";
import { startCamel } from "./survey-camel-peer.ts";
import { FILES, workloadsBesideCamel } from "./survey-camel-workloads.ts";
import { xmlFile } from "./survey-files.ts";
import { arrivals, arrivedSoFar, headersOf, sink } from "./survey-inputs.ts";
import { deployShared } from "./survey-shared.ts";

const WARM_UP_MS = Number(process.env.WARM_UP_MS ?? 900);
const WARM_UP_PASSES = 3;
const TURN_MS = 30;
const LEAST_CALLS = 3;
const OUTLIER = 20;
const DURABLE_CALLERS = 64;
const only = new RegExp(process.env.SURVEY ?? "", "i");
const latencies = new Float64Array(1 << 20);

/** The bodies that reach our sink, while they are being compared. */
let recorded;

function arrive(x) {
  recorded?.push(x.text());
  sink();
}

/** A decimal is an object with its digits here, and a number in Camel's JSON. */
const numberAsText = (_key, value) => (["number", "bigint"].includes(typeof value) ? String(value) : value);

/** `fed:NAME` is a source that only shows the way into its route. */
const SOURCE = `
  import { component, registerComponent } from "caravanserai/camel-core";
  function consume({ path }, inlet) {
    globalThis.inlets.set(path, inlet);
    return { pause() {}, resume() {} };
  }
  const fed = component({ schemes: ["fed"], summary: "Is fed by the survey.", options: {}, consume });
  export const start = (ctx) => registerComponent(ctx.services, fed);`;
const inlets = new Map();

const routesOf = (stepsBySource) => Object.entries(stepsBySource).filter(([, steps]) => steps);

async function deployOurs(box, workloads) {
  const routes = workloads.flatMap(({ id, steps, prepare, prepareOurs, verify }) =>
    routesOf({
      [`fed:${id}`]: steps,
      [`direct:${id}-prepare`]: prepare ?? prepareOurs,
      [`direct:${id}-verify`]: verify,
    }),
  );
  const templates = workloads.map(({ template = "" }) => template).join("");
  globalThis.inlets = inlets;
  await box.deploy("fed.ts", SOURCE);
  await deployShared(box, {}, arrive);
  await box.deploy("survey", { ...FILES, "routes.xml": xmlFile(routes, templates) });
}

async function deployCamels(camel, workloads) {
  for (const { id, name, steps, camelSteps, prepare, library, argument } of workloads) {
    const timed = library ? [{ process: { ref: id } }] : (camelSteps ?? steps);
    const xml = xmlFile(routesOf({ [`direct:${id}`]: timed, [`direct:${id}-prepare`]: prepare }));
    await camel.ask({ verb: "load", id, xml, library: library && name, argument });
  }
}

function kindOf({ durable, library }) {
  // Camel has no format for workbooks.
  if (library === "POI") return "apart";
  if (durable) return "durable";
  return library ? "library" : "camel";
}

/** One workload at one size. */
class Cell {
  constructor(box, camel, workload, size) {
    this.box = box;
    this.camel = camel;
    this.workload = workload;
    this.size = size;
    this.id = `${workload.id}-${size}`;
    this.uri = `direct:${workload.id}`;
    this.headers = headersOf(workload.input, size);
    this.headerList = Object.entries(this.headers).flatMap(([name, value]) =>
      name === "serial" ? [] : { name, value },
    );
    this.writesBytes = workload.name.startsWith("marshal");
    this.inlet = inlets.get(workload.id);
    this.sunk = workload.sunk?.(size) ?? 0;
  }

  async prepare() {
    const { id, input, prepare, prepareOurs, renew, inStep = false } = this.workload;
    const given = input.body(this.size);
    const { headers, size, sunk } = this;
    const prepared =
      (prepare ?? prepareOurs) && (await this.box.request(`${this.uri}-prepare`, { body: given, headers }));
    this.body = prepared ? prepared.body : given;
    const body = prepareOurs ? this.body : given;
    const request = { body, headers, size, sunk, inStep, prepares: prepare !== undefined, renews: renew !== undefined };
    await this.camel.ask({ verb: "define", id: this.id, route: id, request });
  }

  exchange() {
    const { workload } = this;
    const x = this.inlet.createExchange(workload.renew ? workload.renew(this.body, workload.sent) : this.body);
    workload.sent += this.size;
    x.pattern = "InOut";
    for (const { name, value } of this.headerList) x.headers.set(name, value);
    x.headers.set("serial", workload.sent);
    return x;
  }

  /** Camel's formats write bytes, and V8 puts a text together only when it is first read. */
  use(x) {
    if (this.writesBytes) return x.bytes();
    return typeof x.body === "string" && x.body.charCodeAt(0);
  }

  async comparable({ body, sunk }) {
    const verified = this.workload.verify ? (await this.box.request(`${this.uri}-verify`, { body })).body : body;
    // What a source is answered, when its messages have gone their own ways, is of no use to it.
    if (this.sunk > 0) return sunk.map(String).toSorted();
    return Buffer.isBuffer(verified) ? verified.toString("latin1") : JSON.parse(JSON.stringify(verified, numberAsText));
  }

  async compare() {
    recorded = [];
    const arrived = this.sunk > 0 && arrivals(this.sunk);
    const x = this.exchange();
    await this.inlet.run(x);
    if (x.exception) throw x.exception;
    await arrived;
    const ours = await this.comparable({ body: x.body, sunk: recorded });
    recorded = undefined;
    const theirs = await this.comparable(await this.camel.ask({ verb: "reply", id: this.id }));
    if (isDeepStrictEqual(ours, theirs)) return;
    const [here, there] = [ours, theirs].map((result) => JSON.stringify(result).slice(0, 200));
    throw new Error(`${this.workload.name} gives ${here} here, and ${there} in Camel.`);
  }

  /** Microseconds for a request, with all that it sends to the sink. */
  async ours(milliseconds) {
    await nextTurn();
    const before = arrivedSoFar();
    const began = performance.now();
    let calls = 0;
    const keepCalling = async () => {
      for (let last = performance.now(); last - began < milliseconds || calls < LEAST_CALLS;) {
        const index = calls++;
        const x = this.exchange();
        const wait = this.inlet.run(x);
        if (wait) await wait;
        if (x.exception) throw x.exception;
        this.use(x);
        const now = performance.now();
        latencies[index % latencies.length] = now - last;
        last = now;
      }
    };
    const sharesFlushes = this.workload.durable && this.size < 1000;
    await Promise.all(Array.from({ length: sharesFlushes ? DURABLE_CALLERS : 1 }, keepCalling));
    const missing = before + calls * this.sunk - arrivedSoFar();
    if (missing > 0) await arrivals(missing);
    const value = ((performance.now() - began) * 1000) / calls;
    return { value, p99: percentile(latencies.subarray(0, calls), 0.99) };
  }

  theirs(milliseconds, threads) {
    return this.camel.ask({ verb: "time", id: this.id, milliseconds, threads, leastCalls: LEAST_CALLS });
  }

  async measure() {
    const contenders = {
      ours: () => this.ours(TURN_MS),
      one: () => this.theirs(TURN_MS, 1),
      two: () => this.theirs(TURN_MS, 2),
    };
    const { ours, one, two } = await inTurns(contenders);
    const { name, input, library, durable } = this.workload;
    const isTwo = two.median < one.median;
    const threads = isTwo ? `2 threads (${one.median.toPrecision(3)} with 1)` : "1 thread";
    return {
      name: `${name}, ${this.size} ${input.unit}`,
      unit: "µs",
      lowerIsBetter: true,
      ours,
      peer: { name: `${library ? `${library} in Camel` : "Camel"}, ${threads}`, value: isTwo ? two : one },
      target: durable ? undefined : { ratio: 1 },
      kind: kindOf(this.workload),
      advantages: { best: Math.min(one.median, two.median) / ours.median, one: one.median / ours.median },
    };
  }
}

async function warmUp(cells) {
  for (let pass = 0; pass < WARM_UP_PASSES; pass++) {
    for (const cell of cells) {
      // Side by side, since each has a core.
      const milliseconds = WARM_UP_MS / WARM_UP_PASSES;
      await Promise.all([cell.theirs(milliseconds, pass === 1 ? 2 : 1), cell.ours(milliseconds)]);
    }
  }
  console.error("Both sides are warm.");
}

function* means(rows) {
  for (const [name, kinds, target] of [
    ["Camel's own steps", ["camel"], { value: 2 }],
    ["those and the libraries", ["camel", "library"], { value: 2 }],
    ["our journal beside Camel's memory", ["durable"]],
  ]) {
    const advantages = rows.filter(({ kind }) => kinds.includes(kind)).map((row) => row.advantages);
    if (advantages.length === 0) continue;
    const meanOf = (against) => geometricMean(advantages.map((advantage) => advantage[against]));
    yield { name: `Geometric mean of ${advantages.length}: ${name}`, unit: "×", ours: meanOf("best"), target };
    const ordinary = advantages.map(({ best }) => best).filter((best) => best <= OUTLIER && best >= 1 / OUTLIER);
    yield { name: `The same, without those beyond ${OUTLIER}× either way`, unit: "×", ours: geometricMean(ordinary) };
    yield { name: "The same, beside one thread", unit: "×", ours: meanOf("one") };
    yield {
      name: "Their median",
      unit: "×",
      ours: percentile(
        advantages.map(({ best }) => best),
        0.5,
      ),
    };
  }
}

export default async function* rows() {
  const chosen = workloadsBesideCamel().filter(({ name }) => only.test(name));
  const workloads = chosen.map((workload, index) => ({ ...workload, id: `w${index}`, sent: 0 }));
  const camel = await startCamel(temporaryFolder(FILES));
  const box = await startContainer();
  const measured = [];
  try {
    await Promise.all([deployOurs(box, workloads), deployCamels(camel, workloads)]);
    const cells = workloads.flatMap((workload) =>
      workload.input.sizes.map((size) => new Cell(box, camel, workload, size)),
    );
    for (const cell of cells) {
      await cell.prepare();
      await cell.compare();
    }
    await warmUp(cells);
    for (const cell of cells) {
      measured.push(await cell.measure());
      yield measured.at(-1);
    }
  } finally {
    await camel.stop();
    await box.stop();
  }
  yield* means(measured);
}
