// Commons VFS's addresses as endpoints of the file, FTP and SFTP components.
import { statSync } from "node:fs";
import { posix, resolve } from "node:path";
import { decodeEscapes, type XmlElement } from "caravanserai/internal";
import { invalid, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { Parameters, withOptions, type UriOptions } from "./uris.ts";

const ADDRESS = /^(?:vfs:)?(?:([a-z]\w+):(?:\/\/)?)?([^?]*)\??(.*)$/is;
const SERVER = /^(?:([^:/]*)(?::(.*))?@)?([^/@]+)(\/[^@]*|)$/s;
/** Ours, for what Commons VFS takes from the machine or does not check. */
export const PASSED_ON = ["knownHostsFile", "hostKeyFingerprint", "strictHostKeyChecking", "caFile"];

export interface Location {
  /** The scheme, with the host if it has one. */
  readonly server: string;
  readonly path: string;
  readonly login: UriOptions;
  /** Those of its query. */
  readonly parameters: Parameters;
}

/** `outer` holds the parameters of the proxy or inbound endpoint that the address stands in. */
export function locationOf(written: string, element: XmlElement, reading: Reading, outer?: Parameters): Location {
  const [, named = "file", rest = "", query = ""] = ADDRESS.exec(written.trim())!;
  const scheme = named.toLowerCase();
  const parameters = new Parameters(
    Object.fromEntries(
      query
        .split("&")
        .filter(Boolean)
        .map((pair) => [pair.split("=")[0]!, decodeEscapes(pair.replace(/^[^=]*=?/, ""))]),
    ),
  );
  if (scheme === "file") {
    const path = resolve(reading.ctx.home.base, decodeEscapes(rest));
    return { server: "file:", path: rest.endsWith("/") ? posix.join(path, "/") : path, login: {}, parameters };
  }
  if (!["ftp", "ftps", "sftp"].includes(scheme))
    throw unsupported(
      element,
      "There are file:, ftp:, ftps: and sftp:. Mount a Windows share as a folder.",
      `The file system ${scheme}:`,
    );
  const [, username, password, host, path] = SERVER.exec(rest) ?? [];
  if (host === undefined)
    throw invalid(element, `A ${scheme}: address must be of the form ${scheme}://user:password@host/folder.`);
  const setting = (name: string): string | undefined => parameters.get(name) ?? outer?.get(name);
  const login = {
    username: username && decodeEscapes(username),
    password: password && decodeEscapes(password),
    privateKeyFile: setting("transport.vfs.SFTPIdentities"),
    privateKeyPassphrase: setting("transport.vfs.SFTPIdentityPassPhrase"),
    implicit: parameters.get("vfs.implicit"),
    ...Object.fromEntries(PASSED_ON.map((name) => [name, parameters.get(name)])),
  };
  const startsAtTop = parameters.isSet("sftpPathFromRoot");
  const startsAtHome = setting("transport.vfs.SFTPUserDirIsRoot")?.toLowerCase() !== "false" && !startsAtTop;
  return {
    server: `${scheme}://${host}/`,
    path: decodeEscapes(startsAtHome ? path!.slice(1) : path!),
    login,
    parameters,
  };
}

/** What is there decides, where that can be seen at once. Else a name with an extension is a file's. */
export function namesOneFile({ server, path }: Location): boolean {
  const found = server === "file:" ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return found ? !found.isDirectory() : !path.endsWith("/") && posix.extname(path) !== "";
}

export function folderUri({ server, login }: Location, folder: string, options: UriOptions): string {
  return withOptions(server + (folder === "." ? "" : folder), { ...login, ...options });
}
