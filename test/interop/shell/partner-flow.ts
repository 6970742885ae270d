// Two bundles as a user would write them: one stores partners' metrics, the other takes them from MQTT.

/** Names its driver in configuration, so it can find it only through a dynamic import. */
export const storeBundle = `import type { BundleContext } from "caravanserai";

export async function start(ctx: BundleContext) {
  const { driver, url } = ctx.config.get("store");
  const { Pool } = await ctx.import<typeof import("pg")>(driver);
  const pool = new Pool({ connectionString: url });
  ctx.onStop(() => pool.end());
  ctx.services.register("partner.Store", { save: (row: unknown[]) => pool.query("insert into partner_metric values ($1, $2, $3)", row) });
}
`;

export function intakeBundle(version, firstStatement = "") {
  return {
    "package.json": JSON.stringify({
      name: "partner-intake",
      version,
      type: "module",
      bundle: { activator: "./index.ts" },
      dependencies: { mqtt: "^5" },
    }),
    "index.ts": `import type { BundleContext } from "caravanserai";
import { parseDocument } from "caravanserai/xml";
import mqtt from "mqtt";

export const needs = { store: "partner.Store" };

export async function start(ctx: BundleContext, { store }: { store: { save(row: unknown[]): Promise<unknown> } }) {
  ${firstStatement}
  const client = mqtt.connect(ctx.config.get("intake").url, { clientId: "intake", clean: false });
  ctx.onStop(() => client.endAsync());
  // Acknowledges a message only once it is stored.
  client.handleMessage = (packet, done) => {
    const partner = parseDocument(String(packet.payload)).elements[0]!;
    const id = partner.attribute("id");
    ctx.log.trace("metric of partner %s", id);
    store.save([id, partner.elements.find(({ name }) => name === "code")!.text, ctx.bundle.version]).then(() => done(), done);
  };
  await client.subscribeAsync("partners", { qos: 1 });
}
`,
  };
}
