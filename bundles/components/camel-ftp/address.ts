// What the endpoints of FTP and SFTP have in common.
import { resolve } from "node:path/posix";
import { duration, flag, Problem, text } from "caravanserai";
import type { Endpoint } from "caravanserai/camel-core";
import { fileOptions, type Folder, type Store } from "caravanserai/camel-file";
import { decodeEscapes } from "caravanserai/internal";

const ADDRESS = /^(?:([^/:]*)(?::([^/]*))?@)?(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?(?:\/(.*))?$/is;

export const serverOptions = {
  ...fileOptions,
  username: text({ doc: "The account, unless it stands before the host." }),
  password: text({ secret: true, doc: "Its password." }),
  connectTimeout: duration({ default: "10s", doc: "How long connecting and logging in may take." }),
  timeout: duration({ default: "60s", aliases: ["soTimeout"], doc: "How long one request may go unanswered." }),
  disconnect: flag({ doc: "Closes the connection as soon as it is idle, and not after five minutes." }),
  download: flag({ default: true, doc: "Fetches each file's content. Without it a message has only the headers." }),
};

export interface Address {
  readonly host: string;
  readonly port: number;
  /** As in `host:port`. */
  readonly authority: string;
  readonly username: string | undefined;
  readonly password: string | undefined;
  /** It starts at the account's home, unless it starts with a slash. */
  readonly folder: string;
}

export function addressOf(
  { scheme, path, options, label }: Pick<Endpoint<typeof serverOptions>, "scheme" | "path" | "options" | "label">,
  usualPort: number,
): Address {
  const [, user, password, host, port = usualPort, folder = ""] = ADDRESS.exec(path) ?? [];
  if (host === undefined || Number(port) > 65_535) {
    throw new Problem("OPTION_INVALID", { message: `${label} is not of the form ${scheme}://user@host:port/folder.` });
  }
  return {
    host: host.replaceAll(/[[\]]/g, ""),
    port: Number(port),
    authority: `${host}:${port}`,
    username: options.username ?? (user && decodeEscapes(user)),
    password: options.password ?? (password && decodeEscapes(password)),
    folder,
  };
}

/** How long a connection stays open unused. */
export function idleMsOf({ disconnect }: { readonly disconnect: boolean }): number {
  return disconnect ? 500 : 300_000;
}

export function serverFolder(store: Store, folder: string, download: boolean): Folder {
  let root = folder.startsWith("/") ? resolve(folder) : undefined;
  return {
    store: download ? store : { ...store, download: undefined },
    async root() {
      root ??= resolve(await store.realPath("."), folder);
      return root;
    },
  };
}
