// What lies outside the container and outlives its crashes: sources, targets, and the faults that they inject.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, tokensOf } from "./routes.ts";

const TRIES = 6;

export class World {
  /** Rises with each crash. A container that was started in an earlier one has no effect any more. */
  life = 0;
  /** By id: `{ scenario, fault, failed, attempts }`. */
  messages = new Map();
  /** `LEAF TOKEN`, for the targets outside. */
  effects = new Set();
  /** Sends to the embedded broker, by the number in their header. */
  sends = [];
  /** Messages that an outside source or a caller has given up on. */
  givenUp = new Set();
  violations = [];
  counts = { failures: 0, outages: 0, cutOffs: 0 };
  /** Called at every stage of every message. */
  onEvent = () => undefined;
  /** Asked to cut off a scenario's work, by a redeploy. Unset while a container boots. */
  onHang;
  #deliveries = new Set();
  #random;
  #leaves = new Map();

  constructor(random, scenarios) {
    this.#random = random;
    for (const scenario of scenarios)
      for (const leaf of scenario.leaves) this.#leaves.set(leaf.id, { ...leaf, scenario });
  }

  get unsettled() {
    return [...this.#deliveries].map(({ message }) => message);
  }

  newMessage(scenario) {
    const random = this.#random;
    const leaf = random.pick(scenario.leaves);
    const kinds = leaf.mayFail ? ["once", "once", "always", "atCommit", "hang"] : ["hang"];
    const faulty = !scenario.exactlyOnce && random.chance(0.3);
    const fault = faulty ? { kind: random.pick(kinds), leaf: leaf.id } : {};
    const id = `m${this.messages.size}`;
    this.messages.set(id, { scenario, fault, failed: false, attempts: 0, accepted: false });
    return id;
  }

  offer(message) {
    const state = this.messages.get(message);
    state.accepted = true;
    this.#deliveries.add({ message, source: state.scenario.name, failures: 0, takenIn: -1, due: 0 });
  }

  take(life, source) {
    const now = Date.now();
    const isDue = (delivery) => delivery.source === source && delivery.takenIn < life && delivery.due <= now;
    const delivery = life === this.life ? [...this.#deliveries].find(isDue) : undefined;
    if (!delivery) return undefined;
    delivery.takenIn = life;
    return { message: delivery.message, settle: (outcome) => this.#settle(life, delivery, outcome) };
  }

  /** A step reaches a target, which may be down, slow or unwilling. */
  async attempt(life, id, x, outage) {
    if (life !== this.life) return;
    const leaf = this.#leaves.get(id);
    const states = tokensOf(x.text()).map((token) => this.messages.get(messageOf(token)));
    this.#enter(id, x);
    if (!leaf.inGroup) for (const number of x.properties.get("sent") ?? []) this.sends[number].actedOn = id;
    for (const state of states) state.attempts++;
    await sleep(this.#random.below(3));
    if (life !== this.life) return;
    if (Date.now() < leaf.scenario.downUntil) {
      this.counts.outages++;
      // Only a caller is told of an outage as a failure, which its route may then handle.
      if (!x.unit.redelivers) for (const state of states) state.failed = true;
      throw outage();
    }
    const [state] = states;
    if (state.fault.leaf !== id || leaf.inGroup) return;
    if (state.fault.kind === "hang") await this.#hang(life, state, x);
    else if (state.fault.kind !== "atCommit") this.#fail(state);
  }

  effect(life, id, body) {
    if (life !== this.life) return;
    for (const token of tokensOf(body)) this.effects.add(`${id} ${token}`);
    this.onEvent();
  }

  async commitRow(life, id, body) {
    await sleep(1);
    if (life !== this.life) return;
    const state = this.messages.get(messageOf(tokensOf(body)[0]));
    if (state.fault.kind === "atCommit" && state.fault.leaf === id) this.#fail(state);
    this.effect(life, id, body);
  }

  /** A table poller's mark is in its route's transaction. */
  commitMark(life, { message }) {
    if (life !== this.life) return;
    const state = this.messages.get(message);
    if (state.fault.kind === "atCommit") this.#fail(state);
  }

  /** A send to the embedded broker follows. */
  sending(life, id, x) {
    if (life !== this.life) return;
    const { transaction } = x;
    const { source } = this.#leaves.get(id).scenario;
    const send = { leaf: id, body: x.text(), life, leavesAtOnce: !transaction && source !== "transactedQueue" };
    x.headers.set("send", this.sends.push(send) - 1);
    const rollback = (error) => {
      // A poller's transaction commits after its sends, so it can be refused when they have left.
      send.rolledBack = source !== "table" || error?.inStep === true;
    };
    transaction?.add({ rollback }, "journal");
    this.#enter(id, x);
  }

  sent(life, x) {
    if (life !== this.life) return;
    const number = x.headers.get("send");
    this.sends[number].made = true;
    if (this.sends[number].leavesAtOnce) x.properties.set("sent", [...(x.properties.get("sent") ?? []), number]);
    this.onEvent();
  }

  #enter(id, x) {
    if (x.unit.aborted) this.violations.push(`3: ${id} ran for ${x.text()} after its abort`);
    this.onEvent();
  }

  #fail(state) {
    const inStep = state.fault.kind !== "atCommit";
    if (state.fault.kind !== "always") state.fault = {};
    state.failed = true;
    this.counts.failures++;
    throw Object.assign(new Error("An injected failure"), { inStep });
  }

  /** It ignores the signal, as a careless component would, and returns once its work has been cut off. */
  async #hang(life, state, x) {
    state.fault = {};
    this.counts.cutOffs++;
    while (life === this.life && !this.onHang) await sleep(5);
    if (life === this.life) this.onHang(state.scenario);
    while (life === this.life && !x.unit.aborted) await sleep(5);
  }

  #settle(life, delivery, { status }) {
    if (life !== this.life) return;
    const state = this.messages.get(delivery.message);
    const counts = status === "failed" && (state.scenario.source !== "caller" || state.fault.kind === "always");
    if (counts) delivery.failures++;
    if (delivery.failures === TRIES) this.givenUp.add(delivery.message);
    if (status === "done" || delivery.failures === TRIES) this.#deliveries.delete(delivery);
    delivery.takenIn = -1;
    delivery.due = Date.now() + 20;
    this.onEvent();
  }
}
