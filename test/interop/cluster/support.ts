import { launchSerai, serai } from "../../support/serai.ts";
import { temporaryFolder, until } from "../../support/index.ts";

/** The files in `etc/` of a container whose cluster and data source `db` are on this server. */
export function clusterEtc(node, url, lease = "3s") {
  return {
    "cluster.cfg": `node = ${node}\nlease = ${lease}\n`,
    "datasource-cluster.cfg": `url = ${url}\n`,
    "datasource-db.cfg": `url = ${url}\nmaxConnections = 20\n`,
  };
}

/** A `serai server` with these files, which opens no port. `start` runs it again in the same home. */
export async function startNode(etc, deploy) {
  const place = (folder, files) => Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]);
  const files = [...place("etc", { "features.cfg": "featuresBoot = cluster\n", ...etc }), ...place("deploy", deploy)];
  const node = {
    home: temporaryFolder(Object.fromEntries(files)),
    async start() {
      node.server = launchSerai(["server", "--home", node.home]);
      await until(
        () => node.server.stdout.includes("is ready") || node.server.child.exitCode !== null,
        "a container",
        90_000,
      );
      return node;
    },
    signal: (name) => {
      node.server.child.kill(name);
    },
    async stop(signal = "SIGTERM") {
      node.signal(signal);
      await node.server.finished;
    },
    client: async (line) => (await serai(["client", "--home", node.home, line])).stdout,
    nodes: async () => JSON.parse(await node.client("cluster:node-list --json")),
  };
  return node.start();
}
