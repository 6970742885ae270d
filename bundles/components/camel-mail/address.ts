import { Problem } from "caravanserai";
import type { Endpoint } from "caravanserai/camel-core";
import { decodeEscapes } from "caravanserai/internal";

const PORTS: Readonly<Record<string, number>> = { smtp: 25, smtps: 465, imap: 143, imaps: 993 };

export interface MailAddress {
  readonly user: string | undefined;
  readonly host: string;
  readonly port: number;
}

export function addressOf({ scheme, path, label }: Pick<Endpoint, "scheme" | "path" | "label">): MailAddress {
  const [, user, host, port] = /^(?:([^/:]*)@)?(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?\/?$/i.exec(path) ?? [];
  if (host === undefined || Number(port) > 65_535) {
    throw new Problem("OPTION_INVALID", { message: `${label} is not of the form ${scheme}://user@host:port.` });
  }
  return {
    user: user && decodeEscapes(user),
    host: host.replaceAll(/[[\]]/g, ""),
    port: Number(port ?? PORTS[scheme]),
  };
}
