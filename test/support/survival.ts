import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { until } from "./index.ts";
import { route, routesXml, to } from "./route-xml.ts";
import { bareHome, startServer } from "./serai.ts";

/**
 * Runs a source in the real program, which is killed in mid-work and then loses its server for a while. `send` puts a
 * text in, and `left` counts what the source still holds.
 */
export async function survivesKillAndOutage({ uri, send, left, stop, start, outage }) {
  const texts = Array.from({ length: 30 }, (_, index) => `m${100 + index}`);
  const steps = `<delay><constant>40</constant></delay>${to("file:out?fileName=${body.trim()}")}`;
  const home = bareHome({ "deploy/flow.xml": routesXml(route(uri, `<convertBodyTo type="String"/>${steps}`)) });
  const out = join(home, "out");
  const arrived = () => (existsSync(out) ? readdirSync(out).filter((name) => !name.startsWith(".")) : []);
  for (const text of texts) await send(text);
  let server = await startServer(home, [], { readyWithinMs: 90_000 });
  try {
    await until(() => arrived().length >= 3, "the first messages", 60_000);
    server.child.kill("SIGKILL");
    await server.finished;
    const beforeKill = arrived().length;
    expect(beforeKill).to.be.below(texts.length);
    server = await startServer(home);
    await until(() => arrived().length > beforeKill, "a message after the kill");
    await stop();
    await until(async () => (await server.client("bundle:diag")).stdout.includes(outage), "the outage to show");
    await start();
    await until(async () => (await left()) === 0, "the source to be empty", 60_000);
    expect(arrived().sort()).to.deep.equal(texts);
    expect(JSON.parse((await server.client("parked:list --json")).stdout)).to.deep.equal([]);
  } catch (error) {
    throw new Error(`${error.message}\n${server.stdout.slice(-3000)}`, { cause: error });
  } finally {
    await server.stop();
  }
}
