// What lies outside the container and outlives its crashes: sources, targets, and the faults that they inject.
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
  counts = { failures: 0, outages: 0, cutOffs: 0, kills: 0 };
  events = 0;
  /** Called at every stage of every message. */
  onEvent = () => undefined;
  /** Asked to cut off a scenario's work, by a redeploy. Unset while a container boots. */
  onHang;
  #deliveries = new Map();
  #offered = 0;
  #random;
  #leaves = new Map();

  constructor(random, scenarios) {
    this.#random = random;
    for (const scenario of scenarios)
      for (const leaf of scenario.leaves) this.#leaves.set(leaf.id, { ...leaf, scenario });
  }

  get unsettled() {
    return [...this.#deliveries.values()].map(({ message }) => message);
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
    const number = this.#offered++;
    this.#deliveries.set(number, { number, message, source: state.scenario.name, failures: 0, due: 0 });
  }

  /** What one process can ask of the world. Once the container's life is over, it gets these answers and has no effect. */
  visitor(life) {
    const visitor = { life, gone: false };
    const unlessDead =
      (otherwise, action) =>
      (...values) =>
        life === this.life ? action(...values) : otherwise;
    return {
      isAlive: () => life === this.life,
      leave: () => {
        visitor.gone = true;
      },
      take: unlessDead(undefined, (source) => this.#take(visitor, source)),
      settle: unlessDead(undefined, (number, status) => this.#settle(number, status)),
      reach: unlessDead(0, (id, view) => this.#reach(id, view)),
      attempt: unlessDead(undefined, (id, view) => this.#attempt(id, view)),
      cutOff: unlessDead(true, (id) => this.#cutOff(id)),
      effect: unlessDead(undefined, (id, body) => this.#effect(id, body)),
      commitRow: unlessDead(undefined, (id, body) => this.#commitRow(id, body)),
      commitMark: unlessDead(undefined, (message) => this.#commitMark(message)),
      sending: unlessDead(-1, (id, view, inTransaction) => this.#sending(visitor, id, view, inTransaction)),
      rolledBack: unlessDead(undefined, (number, inStep) => this.#rolledBack(number, inStep)),
      sent: unlessDead(false, (number) => this.#sent(number)),
    };
  }

  #take(visitor, source) {
    const now = Date.now();
    const isFree = ({ taker }) => !taker || taker.gone || taker.life < this.life;
    const isDue = (delivery) => delivery.source === source && isFree(delivery) && delivery.due <= now;
    const delivery = [...this.#deliveries.values()].find(isDue);
    if (!delivery) return undefined;
    delivery.taker = visitor;
    return { message: delivery.message, number: delivery.number };
  }

  #statesOf(body) {
    return tokensOf(body).map((token) => this.messages.get(messageOf(token)));
  }

  /** A step reaches a target. Gives how long that takes to answer. */
  #reach(id, view) {
    this.#enter(id, view);
    if (!this.#leaves.get(id).inGroup) for (const number of view.sent) this.sends[number].actedOn = id;
    for (const state of this.#statesOf(view.body)) state.attempts++;
    return this.#random.below(3);
  }

  /** The target may be down, slow or unwilling. */
  #attempt(id, { body, redelivers }) {
    const leaf = this.#leaves.get(id);
    const states = this.#statesOf(body);
    if (Date.now() < leaf.scenario.downUntil) {
      this.counts.outages++;
      // Only a caller is told of an outage as a failure, which its route may then handle.
      if (!redelivers) for (const state of states) state.failed = true;
      return "outage";
    }
    const [state] = states;
    if (state.fault.leaf !== id || leaf.inGroup || state.fault.kind === "atCommit") return undefined;
    if (state.fault.kind !== "hang") this.#fail(state);
    state.fault = {};
    this.counts.cutOffs++;
    return "hang";
  }

  #cutOff(id) {
    this.onHang?.(this.#leaves.get(id).scenario);
    return this.onHang !== undefined;
  }

  #effect(id, body) {
    for (const token of tokensOf(body)) this.effects.add(`${id} ${token}`);
    this.#note();
  }

  #commitRow(id, body) {
    const [state] = this.#statesOf(body);
    if (state.fault.kind === "atCommit" && state.fault.leaf === id) this.#fail(state);
    this.#effect(id, body);
  }

  /** A table poller's mark is in its route's transaction. */
  #commitMark(message) {
    const state = this.messages.get(message);
    if (state.fault.kind === "atCommit") this.#fail(state);
  }

  /** A send to the embedded broker follows. Gives its number. */
  #sending(visitor, id, view, inTransaction) {
    const { source } = this.#leaves.get(id).scenario;
    const leavesAtOnce = !inTransaction && source !== "transactedQueue";
    const number = this.sends.push({ leaf: id, body: view.body, visitor, leavesAtOnce }) - 1;
    this.#enter(id, view);
    return number;
  }

  #rolledBack(number, inStep) {
    const send = this.sends[number];
    // A poller's transaction commits after its sends, so it can be refused when they have left.
    send.rolledBack = this.#leaves.get(send.leaf).scenario.source !== "table" || inStep;
  }

  /** Gives whether it has left. */
  #sent(number) {
    this.sends[number].made = true;
    this.#note();
    return this.sends[number].leavesAtOnce;
  }

  #note() {
    this.events++;
    this.onEvent();
  }

  #enter(id, { aborted, body }) {
    if (aborted) this.violations.push(`3: ${id} ran for ${body} after its abort`);
    this.#note();
  }

  #fail(state) {
    const inStep = state.fault.kind !== "atCommit";
    if (state.fault.kind !== "always") state.fault = {};
    state.failed = true;
    this.counts.failures++;
    throw Object.assign(new Error("An injected failure"), { inStep });
  }

  #settle(number, status) {
    const delivery = this.#deliveries.get(number);
    const state = this.messages.get(delivery.message);
    const counts = status === "failed" && (state.scenario.source !== "caller" || state.fault.kind === "always");
    if (counts) delivery.failures++;
    if (delivery.failures === TRIES) this.givenUp.add(delivery.message);
    if (status === "done" || delivery.failures === TRIES) this.#deliveries.delete(number);
    delivery.taker = undefined;
    delivery.due = Date.now() + 20;
    this.#note();
  }
}
