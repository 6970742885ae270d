// What netty: and mina: have in common, once each has read its own options.
import { duration, flag, integer, Problem, size, type Values } from "caravanserai";
import type { Endpoint, Site } from "caravanserai/camel-core";
import { secureOptions } from "caravanserai/camel-http";
import type { TlsMaterial } from "caravanserai/http-server";
import { codecInvalid, type Codec, type Handler } from "./codec.ts";

const ADDRESS = /^(\w+):\/{0,2}(\[[\da-f:.]+\]|[^\s:/@]+):(\d{1,5})\/?$/i;

export const commonOptions = {
  sync: flag({ doc: "Each message has a reply.", default: true }),
  textline: flag({ doc: "Each line is a message, as text." }),
  decoderMaxLineLength: size({ doc: "A longer line closes its connection.", default: "1mb" }),
  maxFrameLength: size({ doc: "So does any longer message.", default: "16mb" }),
  disconnect: flag({ doc: "Closes the connection after each message." }),
  disconnectOnNoReply: flag({ doc: "A from closes the connection if its route ends with no body.", default: true }),
  muteException: flag({
    doc: "A from closes the connection if its route fails. When false, the failure's message is the reply.",
    default: true,
  }),
  clientMode: flag({ doc: "A from connects to the address, and again whenever the connection is lost." }),
  connectTimeout: duration({ doc: "How long to try to connect.", default: "10s" }),
  producerPoolMaxTotal: integer({
    doc: "The most connections of a to; -1 for no limit.",
    default: -1,
    min: -1,
    aliases: ["producerPoolMaxActive"],
  }),
  producerPoolMinEvictableIdle: duration({ doc: "A to closes its connections after this long unused.", default: "5m" }),
  ...secureOptions,
};

export type CommonEndpoint = Endpoint<typeof commonOptions>;

export interface Address {
  readonly host: string;
  readonly port: number;
  /** As in `tcp://host:port`. */
  readonly name: string;
}

/** How one of the two components words things. */
export interface Dialect {
  readonly isSecure: boolean;
  readonly broadcast: boolean;
  readonly replyTimeout: number;
  /** The endpoint puts the delimiter behind each body, so a body is meant as one line. */
  readonly endsLines: boolean;
  readonly headers: {
    readonly remote: string;
    readonly local: string;
    readonly close: string;
    readonly timeout?: string;
  };
  /** Asks for its beans. The getter works once the bundle starts. */
  codec(site: Site, reads: boolean): Promise<() => Codec>;
}

export interface Settings extends Address, Omit<Dialect, "codec" | "isSecure"> {
  readonly options: Values<typeof commonOptions>;
  readonly codec: Codec;
  readonly tls: TlsMaterial | undefined;
}

export function isUdp({ path }: { readonly path: string }): boolean {
  return /^udp:/i.test(path);
}

export function addressOf({ path, label, scheme }: CommonEndpoint): Address {
  const [, protocol, host, port] = ADDRESS.exec(path) ?? [];
  const hint = `Write it as ${scheme}:tcp://host:port.`;
  if (!host || Number(port) > 65_535)
    throw new Problem("OPTION_INVALID", { message: `${label} has no address.`, hint });
  const spoken = protocol!.toLowerCase();
  if (spoken !== "tcp" && spoken !== "udp")
    throw new Problem("OPTION_UNSUPPORTED", { message: `${scheme}: speaks only tcp and udp, not ${protocol}.`, hint });
  return { host: host.replaceAll(/^\[|\]$/g, ""), port: Number(port), name: `${spoken}://${host}:${port}` };
}

/** The beans that an option names. One may be a list of handlers. Each must have one of the methods that it `needs`. */
export async function handlersNamed(
  site: Site,
  references: readonly string[],
  needs: readonly (keyof Handler)[],
): Promise<() => Handler[]> {
  const beans: (() => Handler | Handler[])[] = [];
  for (const reference of references) beans.push(await site.bean(reference));
  return () => {
    const handlers = beans.flatMap((bean) => bean());
    if (handlers.every((handler) => needs.some((name) => typeof handler[name] === "function"))) return handlers;
    throw codecInvalid(`Each of ${references.join(", ")} must have the method ${needs.join(" or ")}.`);
  };
}
