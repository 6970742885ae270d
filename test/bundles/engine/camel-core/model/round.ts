// One round of the model: generated routes in one container, taken through faults and crashes, and then judged.
import { cpSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";
import { brokerXml } from "../../../../support/broker.ts";
import { cutPower } from "../../../../support/disk.ts";
import { temporaryFolder, until } from "../../../../support/index.ts";
import { RIG } from "./rig.ts";
import {
  exactlyOnceScenario,
  expectedTokens,
  generateScenario,
  messageOf,
  scenarioXml,
  seeded,
  SOURCES,
  tokensOf,
} from "./routes.ts";
import { World } from "./world.ts";

const SCENARIOS = 15;
const CRASHES = 3;
const MESSAGES_A_LIFE = 3;
/** Far more than its tries, times its targets and parts. */
const MOST_ATTEMPTS = 3000;
const PATIENCE_MS = 25_000;
const QUICK_RETRIES = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="6" initialRedeliveryDelay="10" redeliveryDelay="10"/>
  </defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;

function newHome(scenarios) {
  return temporaryFolder({
    "etc/features.cfg": "featuresBoot = camel-core, camel-xml, camel-jms, activemq-broker\n",
    "etc/serai.cfg": "drainTimeout = 60ms\n",
    "etc/activemq-broker.xml": brokerXml({}, QUICK_RETRIES),
    "deploy/0-rig.ts": RIG,
    ...Object.fromEntries(scenarios.map((scenario) => [`deploy/${scenario.name}.xml`, scenarioXml(scenario)])),
  });
}

async function boot(home) {
  const box = await startContainer({ home });
  await box.container.deploy.sync();
  const idle = () => box.container.deploy.files().filter(({ state }) => state !== "deployed");
  await until(() => idle().length === 0).catch(() => {
    throw new Error(`Not deployed: ${idle().map(({ name, problems }) => `${name} ${problems[0]?.message}`)}`);
  });
  return box;
}

/** Offers new messages, some of them twice, with outages and redeploys among them. Resolves when all are offered. */
async function stir(box, world, scenarios, random, redeploy) {
  const { life } = world;
  const enqueue = async (scenario, message) => {
    await box.request(`jms:queue:${scenario.name}in?exchangePattern=InOnly`, { body: message });
    if (world.life === life) world.messages.get(message).accepted = true;
  };
  const feed = async (scenario) => {
    for (let count = 0; count < MESSAGES_A_LIFE * (scenario.exactlyOnce ? 8 : 1) && world.life === life; count++) {
      const message = world.newMessage(scenario);
      for (let copies = !scenario.exactlyOnce && random.chance(0.2) ? 2 : 1; copies > 0; copies--) {
        if (/queue/i.test(scenario.source)) await enqueue(scenario, message);
        else world.offer(message);
      }
      if (random.chance(0.05)) scenario.downUntil = Date.now() + 50;
      if (random.chance(0.02)) redeploy(scenario);
      await sleep(random.below(scenario.exactlyOnce ? 3 : 20));
    }
  };
  await Promise.all(scenarios.map((scenario) => feed(scenario).catch(() => undefined)));
}

/** Cuts the power at the chosen event, or when little happens any more. Gives the home as the disk then held it. */
function crashAt(events, world, home, changing) {
  return new Promise((resolve) => {
    let left = events;
    const crash = () => {
      // A copy is not made in one moment, so files that are being replaced could be missed.
      if (changing()) return timer.refresh();
      const copy = temporaryFolder();
      clearTimeout(timer);
      world.onEvent = () => undefined;
      world.life++;
      cpSync(home, copy, { recursive: true, filter: (path) => !/\/data\/(run|log)$/.test(path) });
      cutPower(copy);
      return resolve(copy);
    };
    const timer = setTimeout(crash, 400);
    world.onEvent = () => {
      left--;
      if (left <= 0) crash();
    };
  });
}

/** What the container holds: the messages in its queues, and what it has parked. */
function inspect(box, scenarios) {
  const connection = box.container.services.get("serai.Broker").connect({ protocol: "test" });
  const browse = (name) => [...connection.browse({ kind: "queue", name })];
  const tokens = (name) => browse(name).flatMap(({ body }) => tokensOf(body.data));
  const leaves = scenarios.flatMap((scenario) => scenario.leaves).filter(({ kind }) => kind === "queue");
  const held = {
    queued: new Map(leaves.map(({ id }) => [id, tokens(id)])),
    sends: new Set(leaves.flatMap(({ id }) => browse(id).map(({ properties }) => Number(properties.get("send"))))),
    waiting: scenarios.flatMap(({ name }) => tokens(`${name}in`)),
    parked: [...tokens("dead"), ...tokens("ActiveMQ.DLQ")],
  };
  connection.close();
  for (const { service } of box.container.services.references("serai.ParkedSource")) {
    if (service.kind !== "hand-over" && service.kind !== "group") continue;
    for (const { id } of service.list()) held.parked.push(...tokensOf(service.content(id).body));
  }
  return held;
}

/** The invariants that hold once all has come to rest. */
function unfinished(world, held) {
  const found = [...world.unsettled, ...held.waiting].map((message) => `4: ${message} has not ended`);
  const parked = new Set([...held.parked.map(messageOf), ...world.givenUp]);
  for (const [message, { scenario, accepted, failed }] of world.messages) {
    if (parked.has(message) && !failed)
      found.push(`4, 5: ${message} of ${scenario.name} is parked, and has never failed`);
    if (!accepted || parked.has(message)) continue;
    for (const leaf of scenario.leaves) {
      const arrived = (token) => held.queued.get(leaf.id)?.includes(token) || world.effects.has(`${leaf.id} ${token}`);
      const missing = expectedTokens(leaf, message).filter((token) => !arrived(token));
      if (missing.length > 0) found.push(`1, 2: ${missing} never reached ${leaf.id}`);
    }
  }
  return found;
}

/** The invariants that hold at any time. */
function broken(world, held, scenarios) {
  const found = [...world.violations];
  for (const [number, { leaf, body, life, made, leavesAtOnce, rolledBack, actedOn }] of world.sends.entries()) {
    const arrived = held.sends.has(number);
    if (rolledBack && arrived) found.push(`1: ${body} reached ${leaf} from a transaction that was rolled back`);
    if (actedOn && !arrived) found.push(`1: ${actedOn} acted on a send of ${body} to ${leaf} that was lost`);
    if (made && leavesAtOnce && life === CRASHES && !arrived)
      found.push(`1: ${body} was sent to ${leaf} outside any transaction, and is not there`);
  }
  for (const [message, { attempts }] of world.messages)
    if (attempts > MOST_ATTEMPTS) found.push(`4: ${message} was tried ${attempts} times`);
  for (const { leaves } of scenarios.filter(({ exactlyOnce }) => exactlyOnce)) {
    const tokens = held.queued.get(leaves[0].id);
    const twice = tokens.filter((token, index) => tokens.indexOf(token) !== index);
    if (twice.length > 0) found.push(`Exactly once: ${twice} reached ${leaves[0].id} twice`);
  }
  return found;
}

/** Gives the violations, each with the number of its invariant, and what the round has injected. */
export async function runRound(seed) {
  const random = seeded(seed);
  const scenarios = Array.from({ length: SCENARIOS }, (_, index) =>
    generateScenario(random, `s${index}`, SOURCES[index % SOURCES.length]),
  );
  scenarios.push(exactlyOnceScenario("once"));
  const world = new World(random, scenarios);
  globalThis.modelWorld = world;
  let home = newHome(scenarios);
  let revision = 0;
  for (let crashes = 0; ; crashes++) {
    world.onHang = undefined;
    const box = await boot(home);
    const { life } = world;
    const changes = new Set();
    const redeploy = (scenario) => {
      if (world.life !== life) return;
      const xml = `${scenarioXml(scenario)}<!-- ${revision++} -->`;
      const change = Promise.allSettled(changes).then(() => box.deploy(`${scenario.name}.xml`, xml));
      changes.add(change);
      change
        .catch((error) => world.violations.push(`A redeploy failed: ${error.message}`))
        .finally(() => changes.delete(change));
    };
    world.onHang = redeploy;
    try {
      const crashing =
        crashes < CRASHES ? crashAt(20 + random.below(300), world, home, () => changes.size > 0) : undefined;
      await stir(box, world, scenarios, random, redeploy);
      if (crashing) {
        home = await crashing;
        continue;
      }
      const atRest = () => changes.size === 0 && unfinished(world, inspect(box, scenarios)).length === 0;
      await until(() => sleep(50).then(atRest), "rest", PATIENCE_MS).catch(() => undefined);
      world.life++;
      // Browsing shows only what is on disk.
      await new Promise((resolve) => box.container.services.get("serai.Broker").flush(resolve));
      const held = inspect(box, scenarios);
      const violations = [...broken(world, held, scenarios), ...unfinished(world, held)];
      const involved = scenarios.filter(({ name }) =>
        violations.some((text) => new RegExp(`\\b${name}(t|\\b)`).test(text)),
      );
      return {
        violations,
        routes: involved.map(scenarioXml),
        counts: { ...world.counts, messages: world.messages.size },
      };
    } finally {
      await Promise.allSettled(changes);
      await box.stop();
      rmSync(box.home, { recursive: true, force: true });
    }
  }
}
