import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { until, writeFiles } from "./index.ts";
import { route, routesXml } from "./route-xml.ts";

export * from "./route-xml.ts";

/** Options that make a folder's consumer quick enough for tests. */
export const QUICK = "initialDelay=0&delay=10&readLockCheckInterval=30";

/** One container for a `describe`. What a test deploys is taken away after it. */
export function useFlows() {
  const flows = {
    box: undefined,
    async deploy(...routes) {
      await flows.box.deploy("flow.xml", routesXml(...routes));
    },
    /** Deploys the steps behind `direct:in`, and gives a function that sends a body through them. */
    async through(steps) {
      await flows.deploy(route("direct:in", steps));
      return (body, headers = {}) => flows.box.request("direct:in", { body, headers });
    },
    path: (...parts) => join(flows.box.home, ...parts),
    write: (files) => writeFiles(flows.box.home, files),
    read: (name, encoding = "utf8") => readFileSync(flows.path(name), encoding),
    exists: (name) => existsSync(flows.path(name)),
    list: (folder) => (flows.exists(folder) ? readdirSync(flows.path(folder)).sort() : []),
    bodies: (mock) => flows.box.mock(mock).received.map(({ body }) => body),
    /** Waits for a mock to hold this many messages. */
    async received(mock, count) {
      await until(() => flows.box.mock(mock).received.length >= count, `${count} messages at mock:${mock}`);
      return flows.box.mock(mock).received;
    },
  };
  before(async () => {
    flows.box = await startContainer({ features: ["camel-core"] });
  });
  afterEach(async () => {
    for (const { name } of flows.box.container.deploy.files()) await flows.box.undeploy(name);
  });
  after(() => flows.box.stop());
  return flows;
}
