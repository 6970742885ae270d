import { readFileSync } from "node:fs";
import { startContainer } from "caravanserai/testing";

export { escapeXml, routesXml } from "../../../support/route-xml.ts";

export const bodies = (box, name) => box.mock(name).received.map(({ body }) => body);
export const routesTs = (routes, before = "") =>
  `import { from } from "caravanserai/routes";\n${before}\nexport const routes = [${routes}];`;

export function readCases(name) {
  const lines = readFileSync(new URL(`cases/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line, (_key, value) => (value?.$date ? new Date(value.$date) : value)));
}

/** One container for a suite; what a test deploys is removed after it. */
export function sharedContainer() {
  const holder = { box: undefined as any };
  before(async () => {
    holder.box = await startContainer({ features: ["camel-core"] });
  });
  afterEach(async () => {
    for (const { name } of holder.box.container.deploy.files()) await holder.box.undeploy(name);
  });
  after(() => holder.box.stop());
  return holder;
}
