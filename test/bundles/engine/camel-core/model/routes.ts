// Generates routes from the patterns that bear on delivery, and says which effects each message must have.

export const SOURCES = ["queue", "transactedQueue", "outside", "table", "caller"];
const PROPAGATIONS = ["REQUIRED", "REQUIRED", "REQUIRES_NEW", "NOT_SUPPORTED"];
const BLOCKS = ["transacted", "tap", "seda", "split", "aggregate", "idempotent", "throttle", "resequence"];
/** Their routes are in a bundle of their own, which runs in another process. */
const FAR_BLOCKS = ["directVm", "vm"];
const TARGETS = ["queue", "store", "call"];
const DEPTH = 3;

export function seeded(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  return { below, chance: (share) => next() < share, pick: (choices) => choices[below(choices.length)] };
}

/** A message's body is its id, such as `m7`. A part adds `.a` or `.b`, and a group joins its messages. */
export const tokensOf = (body) => String(body).match(/m\d+(?:\.[ab])*/g) ?? [];
export const messageOf = (token) => token.split(".")[0];

/** No failure is injected in a tap, where it is only logged, or in a group, which is tried again only after seconds. */
function generate(random, scenario, depth, within) {
  const leaf = (place) => {
    const step = { kind: random.pick(TARGETS), id: `${scenario.name}t${scenario.leaves.length}`, ...place };
    scenario.leaves.push(step);
    return step;
  };
  return Array.from({ length: 1 + random.below(depth === 0 ? 3 : 2) }, () => {
    if (depth === DEPTH || random.chance(0.3)) return leaf(within);
    const kind = random.pick(scenario.reachesFar && !within.isFar ? [...BLOCKS, ...FAR_BLOCKS] : BLOCKS);
    const id = `b${scenario.blocks++}`;
    if (kind === "aggregate") return { kind, id, steps: [leaf({ ...within, mayFail: false, inGroup: true })] };
    const inner = {
      ...within,
      isFar: within.isFar || FAR_BLOCKS.includes(kind),
      mayFail: within.mayFail && kind !== "tap",
      parts: within.parts + Number(kind === "split"),
    };
    const options = { propagation: random.pick(PROPAGATIONS), parallel: random.chance(0.3) };
    return { kind, id, ...options, steps: generate(random, scenario, depth + 1, inner) };
  });
}

export function generateScenario(random, name, source, reachesFar) {
  const scenario = {
    name,
    source,
    reachesFar,
    handler: random.pick(["none", "none", "retries", "deadLetter"]),
    leaves: [],
    blocks: 0,
  };
  scenario.steps = generate(random, scenario, 0, { mayFail: true, inGroup: false, parts: 0 });
  return scenario;
}

/** Queue to aggregate to queue, which must count each message once. */
export function exactlyOnceScenario(name) {
  const leaf = { kind: "queue", id: `${name}t0`, mayFail: false, inGroup: true, parts: 0 };
  const steps = [{ kind: "aggregate", id: "b0", steps: [leaf] }];
  return { name, source: "queue", handler: "none", leaves: [leaf], steps, exactlyOnce: true };
}

/** What must arrive at a leaf for one message. */
export function expectedTokens(leaf, message) {
  let tokens = [message];
  for (let split = 0; split < leaf.parts; split++) tokens = tokens.flatMap((token) => [`${token}.a`, `${token}.b`]);
  return tokens;
}

function stepXml(step, name, nearRoutes, farRoutes) {
  const routes = FAR_BLOCKS.includes(step.kind) ? farRoutes : nearRoutes;
  const inner = () => step.steps.map((child) => stepXml(child, name, routes, farRoutes)).join("");
  const route = (uri, before = "") => {
    const steps = inner();
    routes.push(`<route id="${name}${step.id}"><from uri="${uri}"/>${before}${steps}</route>`);
    return uri;
  };
  switch (step.kind) {
    case "queue":
      return `<to uri="witness:${step.id}"/><to uri="jms:queue:${step.id}" pattern="InOnly"/><to uri="witness:${step.id}?after=true"/>`;
    case "store":
    case "call":
      return `<to uri="${step.kind}:${step.id}"/>`;
    case "transacted": {
      const begin = `<transacted ref="PROPAGATION_${step.propagation}"/>`;
      return `<to uri="${route(`direct:${name}${step.id}`, begin)}"/>`;
    }
    case "directVm": {
      // The caller's transaction cannot reach it.
      const begin = `<transacted ref="PROPAGATION_${step.parallel ? "REQUIRES_NEW" : "NOT_SUPPORTED"}"/>`;
      return `<to uri="${route(`direct-vm:${name}${step.id}`, begin)}"/>`;
    }
    case "vm":
      return `<to uri="${route(`vm:${name}${step.id}`)}" pattern="InOnly"/>`;
    case "tap":
      return `<wireTap id="${step.id}" uri="${route(`direct:${name}${step.id}`)}"/>`;
    case "seda":
      return `<to uri="${route(`seda:${name}${step.id}?concurrentConsumers=2`)}" pattern="InOnly"/>`;
    case "split":
      return `<split parallelProcessing="${step.parallel}"><simple>\${body}.a,\${body}.b</simple>${inner()}</split>`;
    case "aggregate":
      return `<aggregate id="${step.id}" completionSize="3" completionTimeout="60" aggregationStrategy="#class:StringAggregationStrategy">
        <correlationExpression><constant>all</constant></correlationExpression>${inner()}</aggregate>`;
    case "idempotent":
      return `<idempotentConsumer id="${step.id}"><simple>\${body}</simple>${inner()}</idempotentConsumer>`;
    case "throttle":
      return `<throttle timePeriodMillis="10"><constant>2</constant>${inner()}</throttle>`;
    default:
      return `<resequence id="${step.id}"><batchConfig batchTimeout="15" allowDuplicates="true"/><simple>\${body}</simple>${inner()}</resequence>`;
  }
}

/** By file name. */
export function scenarioFiles({ name, source, handler, steps, exactlyOnce }) {
  const from = {
    queue: `jms:queue:${name}in`,
    transactedQueue: `jms:queue:${name}in?transacted=true&amp;concurrentConsumers=2`,
  };
  const retries = '<redeliveryPolicy maximumRedeliveries="1" redeliveryDelay="2"/>';
  const handlers = {
    none: "",
    retries: `<errorHandler><defaultErrorHandler>${retries}</defaultErrorHandler></errorHandler>`,
    deadLetter: `<errorHandler><deadLetterChannel deadLetterUri="jms:queue:dead">${retries}</deadLetterChannel></errorHandler>`,
  };
  const routes = [];
  const farRoutes = [];
  const body = steps.map((step) => stepXml(step, name, routes, farRoutes)).join("");
  // A transaction that is the whole route commits its sends with the source.
  const whole = !exactlyOnce && steps.length === 2 ? "<transacted/>" : "";
  const main = `<route id="${name}"><from uri="${from[source] ?? `${source}:${name}`}"/>${handlers[handler]}${whole}${body}</route>`;
  const file = (all) => `<routes xmlns="http://camel.apache.org/schema/spring">\n${all.join("\n")}\n</routes>`;
  return {
    [`${name}.xml`]: file([main, ...routes]),
    ...(farRoutes.length > 0 && { [`${name}-far.xml`]: file(farRoutes) }),
  };
}
