import { resolve } from "node:path/posix";
import type { BundleContext } from "caravanserai";
import { registerComponent, Shared } from "caravanserai/camel-core";
import { folderComponent } from "caravanserai/camel-file";
import { algorithmsOf } from "./algorithms.ts";
import { Connection } from "./connection.ts";
import { targetOf, sftpOptions } from "./options.ts";
import { sftpStore } from "./store.ts";
import { SFTP_OMITTED, SFTP_OMITTED_HEADERS } from "./omitted.ts";

const connections = new Shared<Connection>();

const sftp = folderComponent({
  schemes: ["sftp"],
  summary: "Reads and writes files on an SFTP server, as `file:` does in a folder.",
  syntax: "sftp://user@host:port/folder",
  pathParameters: "host:port/directoryName",
  options: sftpOptions,
  omitted: SFTP_OMITTED,
  omittedHeaders: SFTP_OMITTED_HEADERS,
  check: (endpoint, site) => algorithmsOf(targetOf(endpoint, site).server.options),
  open(endpoint, site) {
    const { server, folder } = targetOf(endpoint, site);
    const connection = connections.use(
      site.scope,
      `connection to ${server.label}`,
      server,
      () => new Connection(server),
    );
    const store = sftpStore(connection, server.label, endpoint.options.download);
    let root = folder.startsWith("/") ? resolve(folder) : undefined;
    return {
      store,
      root: async () => {
        root ??= resolve(await store.realPath("."), folder);
        return root;
      },
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, sftp);
}
