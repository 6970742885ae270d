// The client library, which npm fetches when a route first needs it.
import type * as Kafka from "@platformatic/kafka";
import { Problem, type BundleContext } from "caravanserai";
import type { Site } from "caravanserai/camel-core";

const DRIVER = "@platformatic/kafka";
/** By major version, the first minor one that the driver runs on. */
const FIRST_MINORS: Readonly<Record<number, number>> = { 22: 22, 23: Infinity, 24: 6 };

export type Driver = typeof Kafka;

function runsOnThisNode(): boolean {
  const [major, minor] = process.versions.node.split(".").map(Number) as [number, number];
  return major >= 22 && minor >= (FIRST_MINORS[major] ?? 0);
}

export async function requireDriver(site: Site): Promise<void> {
  if (!runsOnThisNode())
    throw new Problem("NODE_TOO_OLD", {
      message: `kafka: needs Node 22.22 or later (or 24.6 or later) for its client, ${DRIVER}. This is Node ${process.versions.node}.`,
      hint: "Run the container on a newer Node. Its home needs no change.",
    });
  await site.provide(`driver:${DRIVER}`);
}

export function loadDriver(ctx: BundleContext): Promise<Driver> {
  return ctx.import<Driver>(DRIVER);
}
