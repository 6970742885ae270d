import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import {
  Command,
  command,
  configuration,
  duration,
  MetricSource,
  metricsOf,
  Problem,
  text,
  type Bound,
  type BundleContext,
  type Container,
} from "caravanserai";
import { thisWorker } from "caravanserai/internal";
import { dataSource } from "caravanserai/jdbc";
import { Cluster } from "./api.ts";
import { Member } from "./member.ts";
import { listNodes, type NodeDetails, type NodeInfo } from "./registry.ts";

export * from "./api.ts";

const LEASE_MS = { least: 1000, most: 3_600_000 };

export const needs = { database: dataSource("cluster") } as const;

const clusterConfig = configuration({
  pid: "cluster",
  summary: "This container's place in a cluster, whose database etc/datasource-cluster.cfg names.",
  options: {
    name: text({ doc: "Containers with the same name and database share their locks.", default: "serai" }),
    node: text({ doc: "This container's name in listings; by default its machine and home." }),
    lease: duration({
      doc: "How long after its last sign of life a container's locks pass to another.",
      default: "10s",
    }),
  },
});

function detailsOf({ version, bundles }: Container): NodeDetails {
  const own = bundles.list().filter(({ id, location }) => id !== 0 && !location.startsWith("serai:"));
  return {
    version,
    revisions: own.map((bundle) => ({
      bundle: bundle.name,
      version: bundle.version,
      revision: bundle.revision,
      state: bundle.state,
    })),
  };
}

function renderNode({ name, self, state, joined, version, leads, revisions }: NodeInfo): string {
  const bundles = revisions.map((each) => `${each.bundle} ${each.version} ${each.revision.slice(-8)} ${each.state}`);
  const lines = (title: string, items: readonly string[]): string[] =>
    items.map((item, index) => `  ${(index === 0 ? title : "").padEnd(6)} ${item}`);
  return [
    `${name}${self ? " (this one)" : ""}: ${state}, version ${version}, joined ${joined}`,
    ...lines("leads", leads),
    ...lines("runs", bundles),
  ].join("\n");
}

export async function start(ctx: BundleContext, { database }: Bound<typeof needs>): Promise<void> {
  const { name, node = `${hostname()}:${ctx.home.root}`, lease } = ctx.config.get(clusterConfig);
  if (lease < LEASE_MS.least || lease > LEASE_MS.most)
    throw new Problem("OPTION_INVALID", {
      at: { file: "etc/cluster.cfg" },
      message: '"lease" must be from 1s up to 1h.',
    });
  if (database.url.startsWith("pglite:") || (await database.ready()).family !== "postgres") {
    const message = `A cluster needs a PostgreSQL server, not ${database.url}.`;
    throw new Problem("CLUSTER_UNSUPPORTED", {
      at: { file: "etc/datasource-cluster.cfg" },
      message,
      hint: "Give it a url such as postgres://HOST/DATABASE.",
    });
  }
  // A worker holds its own locks, which must pass on when it dies.
  const own = thisWorker ? `${node} ${thisWorker.group}-${thisWorker.index}` : node;
  const identity = { id: randomUUID(), cluster: name, name: own, lease };
  const member = new Member(ctx, database, identity, () => detailsOf(ctx.container));
  ctx.scope.own("cluster membership", () => member.close());
  ctx.setCondition("database", "This container has yet to join the cluster.");
  member.wake();
  ctx.services.register(Cluster, member);
  ctx.services.register(MetricSource, {
    collect: () =>
      metricsOf([...member.leads()], ([lock]) => ({ lock }), {
        serai_cluster_leads: ["1 while this container leads.", ([, led]) => Number(led)],
      }),
  });
  ctx.services.register(
    Command,
    command({
      name: "cluster:node-list",
      summary: "Lists the cluster's containers, with what each leads and the revisions that it runs.",
      role: "viewer",
      run: () => listNodes(database, identity),
      render: (nodes) => nodes.map(renderNode).join("\n"),
    }),
  );
}
