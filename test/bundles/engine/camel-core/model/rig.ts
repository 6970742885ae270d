// The bundle by which generated routes reach the world outside. After a crash, nothing that the old container does
// arrives there.
export const RIG = `
import { flag } from "caravanserai";
import { beginTransaction, component, Outage, registerComponent } from "caravanserai/camel-core";

export function start(ctx) {
  const world = (globalThis as any).modelWorld;
  const { life } = world;
  const outage = () => new Outage("The target", new Error("down"), undefined, { retryAfterMs: 1 });
  const register = (scheme, parts) => registerComponent(ctx.services, component({ schemes: [scheme], summary: "For tests.", options: {}, ...parts }));

  register("call", { produce: ({ path }) => async (x) => {
    await world.attempt(life, path, x, outage);
    world.effect(life, path, x.text());
  } });

  register("store", { produce: ({ path }) => async (x) => {
    const { transaction } = x;
    const body = x.text();
    await world.attempt(life, path, x, outage);
    if (!transaction) return world.effect(life, path, body);
    transaction.add({ commit: () => world.commitRow(life, path, body) });
  } });

  register("witness", { staysInside: true, options: { after: flag({ doc: "The send has been made." }) },
    produce: ({ path, options }) => (x) => options.after ? world.sent(life, x) : world.sending(life, path, x) });

  const source = (scheme, redelivers) => register(scheme, { consume({ path }, inlet) {
    const consumer = { running: false, working: 0 };
    const pump = async () => {
      while (consumer.running && consumer.working < 2) {
        const delivery = world.take(life, path);
        if (!delivery) return;
        const x = inlet.createExchange(delivery.message);
        if (scheme === "table") {
          beginTransaction(x);
          x.transaction.add({ commit: () => world.commitMark(life, delivery) });
        }
        consumer.working++;
        await inlet.run(x, redelivers ? delivery.settle : undefined);
        if (!redelivers) delivery.settle({ status: x.exception === undefined ? "done" : "failed" });
        consumer.working--;
      }
    };
    const timer = setInterval(pump, 5);
    inlet.scope.own("pump", () => clearInterval(timer));
    return { redelivers, pause: () => (consumer.running = false), resume: () => (consumer.running = true) };
  } });
  source("outside", true);
  source("table", true);
  source("caller", false);
}`;
