import { Deployer, type Bound, type BundleContext } from "caravanserai";
import { component, LibraryClass, registerComponent, registerNamed, type RunningSite } from "caravanserai/camel-core";
import { DataSources } from "caravanserai/jdbc";
import { LIBRARY_CLASSES } from "./beans.ts";
import { consume } from "./consumer.ts";
import { expectModel, unitOf } from "./find-unit.ts";
import type { Parameters } from "./jpql/sql.ts";
import { OMITTED, OMITTED_HEADERS, OPTIONS, type JpaEndpoint } from "./options.ts";
import { checkOptions, parametersOf, planOf, type Plan, type Role } from "./plan.ts";
import { poller, produce } from "./producer.ts";
import { unitDeployer } from "./units/deployer.ts";
import type { PersistenceUnit } from "./units/unit.ts";

export type { EntityManager, EntityQuery } from "./entity-manager.ts";
export type { JpaLayout } from "./model/layout.ts";

export const needs = { sources: DataSources } as const;

async function open(
  endpoint: JpaEndpoint,
  site: RunningSite,
  role: Role,
): Promise<[PersistenceUnit, Plan, Parameters | undefined]> {
  // `prepare` has not seen an endpoint that is computed from a message.
  checkOptions(endpoint);
  const unit = await unitOf(endpoint, site);
  const { model, family } = await unit.start();
  return [unit, planOf(endpoint, role, model, family), await parametersOf(endpoint, site)];
}

const jpa = component({
  schemes: ["jpa"],
  station: () => ({ kind: "database", name: "the database" }),
  summary: "Stores, finds, queries or polls entities, whose tables are described by layouts.",
  syntax: "jpa:entityType",
  pathParameters: "entityType",
  options: OPTIONS,
  omitted: OMITTED,
  omittedHeaders: OMITTED_HEADERS,
  // For parameters.NAME. `checkOptions` refuses any other.
  lenient: true,
  async prepare(endpoint, site, role) {
    checkOptions(endpoint);
    await parametersOf(endpoint, site);
    const model = await expectModel(endpoint, site);
    if (model) planOf(endpoint, role, model, "postgres");
  },
  oneAtATime: ({ options }) => !options.everyContainer,
  isLocal: async (endpoint, site) => (await (await unitOf(endpoint, site)).store()).source.url.startsWith("pglite:"),
  produce: async (endpoint, site) => produce(endpoint, site, ...(await open(endpoint, site, "produce"))),
  consume: async (endpoint, inlet) => consume(endpoint, inlet, ...(await open(endpoint, inlet, "consume"))),
  poll: async (endpoint, site) => poller(endpoint, site, ...(await open(endpoint, site, "poll"))),
});

export function start(ctx: BundleContext, { sources }: Bound<typeof needs>): void {
  registerComponent(ctx.services, jpa);
  for (const description of LIBRARY_CLASSES) registerNamed(ctx.services, LibraryClass, description);
  // Ranked first, so that a bundle's units are read before its routes are checked against them.
  ctx.services.register(Deployer, unitDeployer(sources), { "service.ranking": 1 });
}
