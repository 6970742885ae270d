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
  scenarioFiles,
  seeded,
  SOURCES,
  tokensOf,
} from "./routes.ts";
import { World } from "./world.ts";

const MESSAGES_A_LIFE = 3;
/** Far more than its tries, times its targets and parts. */
const MOST_ATTEMPTS = 3000;
const PATIENCE_MS = 25_000;
const QUICK_RETRIES = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="6" initialRedeliveryDelay="10" redeliveryDelay="10"/>
  </defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;

/** Each scenario runs in the main process, in one worker or in two, and its far routes in the next of these places. */
function workersCfg(scenarios) {
  const inPlace = (place) =>
    scenarios.flatMap(({ name }, index) =>
      [index % 3 === place ? `${name}.xml` : [], (index + 1) % 3 === place ? `${name}-far.xml` : []].flat(),
    );
  return `two.bundles = ${inPlace(0)}\ntwo.count = 2\none.bundles = ${inPlace(1)}\n`;
}

function newHome(scenarios, withWorkers) {
  const files = scenarios.flatMap((scenario) => Object.entries(scenarioFiles(scenario)));
  return temporaryFolder({
    "etc/features.cfg": "featuresBoot = camel-core, camel-xml, camel-jms, activemq-broker\n",
    "etc/serai.cfg": "drainTimeout = 60ms\n",
    "etc/activemq-broker.xml": brokerXml({}, QUICK_RETRIES),
    "deploy/0-rig.ts": RIG,
    ...(withWorkers && { "etc/workers.cfg": workersCfg(scenarios) }),
    ...Object.fromEntries(files.map(([name, xml]) => [`deploy/${name}`, xml])),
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

/** Kills a worker at the chosen event. */
async function killAt(events, world, box, random) {
  const { life } = world;
  const first = world.events;
  await until(() => world.life !== life || world.events - first >= events, "events", 2000).catch(() => undefined);
  const running = box.container.workers.list().filter(({ state }) => state === "Running");
  if (world.life !== life || running.length === 0) return;
  process.kill(random.pick(running).pid, "SIGKILL");
  world.counts.kills++;
}

/** What the container holds: the messages in its queues, and what it has parked. */
async function inspect(box, scenarios) {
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
  const own = box.container.services.references("serai.ParkedSource").map(({ service }) => service);
  for (const service of await box.container.services.get("serai.ParkedElsewhere").join(own)) {
    if (service.kind !== "hand-over" && service.kind !== "group") continue;
    for (const { id } of await service.list()) held.parked.push(...tokensOf((await service.content(id))?.body));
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
function broken(world, held, scenarios, lastLife) {
  const found = [...world.violations];
  for (const [number, { leaf, body, visitor, made, leavesAtOnce, rolledBack, actedOn }] of world.sends.entries()) {
    const arrived = held.sends.has(number);
    if (rolledBack && arrived) found.push(`1: ${body} reached ${leaf} from a transaction that was rolled back`);
    if (actedOn && !arrived) found.push(`1: ${actedOn} acted on a send of ${body} to ${leaf} that was lost`);
    if (made && leavesAtOnce && visitor.life === lastLife && !visitor.gone && !arrived)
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
export async function runRound(seed, { size = 15, crashCount = 3, withWorkers = false } = {}) {
  const random = seeded(seed);
  const scenarios = Array.from({ length: size }, (_, index) =>
    generateScenario(random, `s${index}`, SOURCES[index % SOURCES.length], withWorkers),
  );
  scenarios.unshift(exactlyOnceScenario("once"));
  const world = new World(random, scenarios);
  globalThis.modelWorld = world;
  let home = newHome(scenarios, withWorkers);
  let revision = 0;
  for (let crashes = 0; ; crashes++) {
    world.onHang = undefined;
    const box = await boot(home);
    const { life } = world;
    const changes = new Set();
    const redeploy = (scenario) => {
      if (world.life !== life) return;
      const change = Promise.allSettled(changes).then(async () => {
        for (const [name, xml] of Object.entries(scenarioFiles(scenario)))
          await box.deploy(name, `${xml}<!-- ${revision++} -->`);
      });
      changes.add(change);
      change
        // A change fails, and is rolled back, if a worker that it needs is killed.
        .catch((error) => {
          if (!/worker .* has ended/.test(error.message)) world.violations.push(`A redeploy failed: ${error.message}`);
        })
        .finally(() => changes.delete(change));
    };
    world.onHang = redeploy;
    try {
      const crashing =
        crashes < crashCount ? crashAt(20 + random.below(300), world, home, () => changes.size > 0) : undefined;
      const killing = withWorkers ? killAt(5 + random.below(60), world, box, random) : undefined;
      await stir(box, world, scenarios, random, redeploy);
      await killing;
      if (crashing) {
        home = await crashing;
        continue;
      }
      const atRest = async () => changes.size === 0 && unfinished(world, await inspect(box, scenarios)).length === 0;
      await until(() => sleep(50).then(atRest), "rest", PATIENCE_MS).catch(() => undefined);
      world.life++;
      // A worker's last writes are on their way.
      if (withWorkers) await box.exec("camel:route-list");
      // Browsing shows only what is on disk.
      await new Promise((resolve) => box.container.services.get("serai.Broker").flush(resolve));
      const held = await inspect(box, scenarios);
      const violations = [...broken(world, held, scenarios, life), ...unfinished(world, held)];
      const involved = scenarios.filter(({ name }) =>
        violations.some((text) => new RegExp(`\\b${name}(t|\\b)`).test(text)),
      );
      return {
        violations,
        routes: involved.flatMap((scenario) => Object.values(scenarioFiles(scenario))),
        counts: { ...world.counts, messages: world.messages.size },
      };
    } finally {
      await Promise.allSettled(changes);
      await box.stop();
      rmSync(box.home, { recursive: true, force: true });
    }
  }
}
