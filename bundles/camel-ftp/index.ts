import { resolve } from "node:path/posix";
import type { BundleContext } from "caravanserai";
import { registerComponent } from "caravanserai/camel-core";
import { folderComponent } from "caravanserai/camel-file";
import { Connection } from "./connection.ts";
import { serverOf, sftpOptions } from "./options.ts";
import { sftpStore } from "./store.ts";

const sftp = folderComponent({
  schemes: ["sftp"],
  summary: "Reads and writes files on an SFTP server, as `file:` does in a folder.",
  syntax: "sftp://user@host:port/folder",
  options: sftpOptions,
  check: serverOf,
  open(endpoint, site) {
    const server = serverOf(endpoint, site);
    const connection = new Connection(server);
    site.scope.own(`connection to ${server.label}`, () => connection.close());
    const store = sftpStore(connection, server.label, endpoint.options.download);
    let root = server.folder.startsWith("/") ? resolve(server.folder) : undefined;
    return { store, root: async () => (root ??= resolve(await store.realPath("."), server.folder)) };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, sftp);
}
