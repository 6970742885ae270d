import type { Bound, BundleContext } from "caravanserai";
import { component, LibraryClass, registerComponent, registerNamed } from "caravanserai/camel-core";
import { DataSources } from "caravanserai/jdbc";
import { configurationOf, expectSource, LIBRARY_CLASSES, sourceOf } from "./beans.ts";
import { compile, consume, poller, produce } from "./endpoint.ts";
import { OMITTED, OPTIONS } from "./options.ts";

export type { TypeHandler } from "./types.ts";

export const needs = { sources: DataSources } as const;

export function start(ctx: BundleContext, { sources }: Bound<typeof needs>): void {
  const mybatis = component({
    schemes: ["mybatis"],
    station: () => ({ kind: "database", name: "the database" }),
    summary: "Runs or polls a statement of MyBatis's mapper files.",
    syntax: "mybatis:statement",
    pathParameters: "statement",
    options: OPTIONS,
    omitted: OMITTED,
    async prepare(endpoint, site, role) {
      await compile(endpoint, site, role);
      await expectSource(configurationOf(endpoint, site), site);
    },
    oneAtATime: ({ options }) => !options.everyContainer,
    isLocal: async (endpoint, site) => (await sourceOf(endpoint, site, sources)).url.startsWith("pglite:"),
    produce: async (endpoint, site) =>
      produce(endpoint, await compile(endpoint, site, "produce"), await sourceOf(endpoint, site, sources)),
    consume: async (endpoint, inlet) =>
      consume(endpoint, await compile(endpoint, inlet, "consume"), inlet, await sourceOf(endpoint, inlet, sources)),
    poll: async (endpoint, site) =>
      poller(endpoint, await compile(endpoint, site, "poll"), site, await sourceOf(endpoint, site, sources)),
  });
  registerComponent(ctx.services, mybatis);
  for (const description of LIBRARY_CLASSES) registerNamed(ctx.services, LibraryClass, description);
}
