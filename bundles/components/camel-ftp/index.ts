import type { BundleContext } from "caravanserai";
import { registerComponent, Shared } from "caravanserai/camel-core";
import { folderComponent } from "caravanserai/camel-file";
import { serverFolder } from "./address.ts";
import { FtpConnections } from "./ftp/connections.ts";
import { ftpOptions, ftpTargetOf } from "./ftp/options.ts";
import { ftpStore } from "./ftp/store.ts";
import { FTP_OMITTED, SERVER_OMITTED_HEADERS, SFTP_OMITTED } from "./omitted.ts";
import { algorithmsOf } from "./sftp/algorithms.ts";
import { Connection } from "./sftp/connection.ts";
import { sftpOptions, targetOf } from "./sftp/options.ts";
import { sftpStore } from "./sftp/store.ts";

const sftpConnections = new Shared<Connection>();
const ftpConnections = new Shared<FtpConnections>();

const sftp = folderComponent({
  schemes: ["sftp"],
  summary: "Reads and writes files on an SFTP server, as `file:` does in a folder.",
  syntax: "sftp://user@host:port/folder",
  pathParameters: "host:port/directoryName",
  options: sftpOptions,
  omitted: SFTP_OMITTED,
  omittedHeaders: SERVER_OMITTED_HEADERS,
  check: (endpoint, site) => algorithmsOf(targetOf(endpoint, site).server.options),
  open(endpoint, site) {
    const { server, folder } = targetOf(endpoint, site);
    const create = (): Connection => new Connection(server);
    const connection = sftpConnections.use(site.scope, `connection to ${server.label}`, server, create);
    return serverFolder(sftpStore(connection, server.label), folder, endpoint.options.download);
  },
});

const ftp = folderComponent({
  schemes: ["ftp", "ftps"],
  summary: "Reads and writes files on an FTP server, as `file:` does in a folder. `ftps:` does so over TLS.",
  syntax: "ftps://user@host:port/folder",
  pathParameters: "host:port/directoryName",
  options: ftpOptions,
  omitted: FTP_OMITTED,
  omittedHeaders: SERVER_OMITTED_HEADERS,
  check: ftpTargetOf,
  // FTP has no claim that only one can make.
  oneAtATime: () => true,
  open(endpoint, site) {
    const { server, folder } = ftpTargetOf(endpoint, site);
    const create = (): FtpConnections => new FtpConnections(server);
    const connections = ftpConnections.use(site.scope, `connections to ${server.label}`, server, create);
    return serverFolder(ftpStore(connections, server.label), folder, endpoint.options.download);
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, sftp);
  registerComponent(ctx.services, ftp);
}
