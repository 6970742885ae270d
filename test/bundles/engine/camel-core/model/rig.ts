// The bundle by which generated routes reach the world outside. After a crash, nothing that the old container does
// arrives there. The world is in the test's process, so a worker's copy of this bundle calls it through the main process.
export const RIG = `
import { setTimeout as sleep } from "node:timers/promises";
import { flag } from "caravanserai";
import { beginTransaction, component, Outage, registerComponent } from "caravanserai/camel-core";
import { Crossing, thisWorker } from "caravanserai/internal";

function reachWorld(ctx) {
  const crossing = ctx.services.get(Crossing);
  if (thisWorker) {
    const connection = crossing.connect("world", {});
    ctx.onStop(() => connection.close());
    return (method, ...values) => connection.callSync(method, ...values);
  }
  const world = (globalThis as any).modelWorld;
  const { life } = world;
  ctx.onStop(crossing.serve("world", (connection) => {
    const visitor = world.visitor(life);
    connection.onClose(() => visitor.leave());
    return visitor;
  }));
  const visitor = world.visitor(life);
  return (method, ...values) => visitor[method](...values);
}

export function start(ctx) {
  const world = reachWorld(ctx);
  const register = (scheme, parts) => registerComponent(ctx.services, component({ schemes: [scheme], summary: "For tests.", options: {}, ...parts }));
  const viewOf = (x) => ({ body: x.text(), aborted: x.unit.aborted, redelivers: x.unit.redelivers, sent: x.properties.get("sent") ?? [] });

  async function attempt(id, x) {
    await sleep(world("reach", id, viewOf(x)));
    const verdict = world("attempt", id, viewOf(x));
    if (verdict === "outage") throw new Outage("The target", new Error("down"), undefined, { retryAfterMs: 1 });
    if (verdict !== "hang") return;
    // It ignores the signal, as a careless component would, and returns once its work has been cut off.
    while (!world("cutOff", id)) await sleep(5);
    while (!x.unit.aborted && world("isAlive")) await sleep(5);
  }

  register("call", { produce: ({ path }) => async (x) => {
    await attempt(path, x);
    world("effect", path, x.text());
  } });

  register("store", { produce: ({ path }) => async (x) => {
    const { transaction } = x;
    const body = x.text();
    await attempt(path, x);
    if (!transaction) return world("effect", path, body);
    transaction.add({ commit: () => sleep(1).then(() => world("commitRow", path, body)) });
  } });

  function sending(id, x) {
    const { transaction } = x;
    const number = world("sending", id, viewOf(x), transaction !== undefined);
    x.headers.set("send", number);
    transaction?.add({ rollback: (error) => world("rolledBack", number, error?.inStep === true) }, "journal");
  }

  function sent(x) {
    const number = x.headers.get("send");
    if (world("sent", number)) x.properties.set("sent", [...viewOf(x).sent, number]);
  }

  register("witness", { staysInside: true, options: { after: flag({ doc: "The send has been made." }) },
    produce: ({ path, options }) => (x) => options.after ? sent(x) : sending(path, x) });

  const source = (scheme, redelivers) => register(scheme, { sharedOut: () => true, consume({ path }, inlet) {
    const consumer = { running: false, working: 0 };
    const pump = async () => {
      while (consumer.running && consumer.working < 2) {
        const delivery = world("take", path);
        if (!delivery) return;
        const x = inlet.createExchange(delivery.message);
        const settle = ({ status }) => world("settle", delivery.number, status);
        if (scheme === "table") {
          beginTransaction(x);
          x.transaction.add({ commit: () => world("commitMark", delivery.message) });
        }
        consumer.working++;
        await inlet.run(x, redelivers ? settle : undefined);
        if (!redelivers) settle({ status: x.exception === undefined ? "done" : "failed" });
        consumer.working--;
      }
    };
    const timer = setInterval(pump, thisWorker ? 20 : 5);
    inlet.scope.own("pump", () => clearInterval(timer));
    return { redelivers, pause: () => (consumer.running = false), resume: () => (consumer.running = true) };
  } });
  source("outside", true);
  source("table", true);
  source("caller", false);
}`;
