// Where endpoints listen. The serving itself is jetty:'s, with its limits, logins and TLS.
import { Problem, type Options } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Accounts } from "caravanserai/accounts";
import type { Consumer, Inlet, Site } from "caravanserai/camel-core";
import {
  serve,
  serverOptions,
  servletPath,
  type HttpDefaults,
  type HttpService,
  type ReplyingBinding,
  type ServerValues,
} from "caravanserai/camel-jetty";
import type { HttpCall } from "caravanserai/http-server";
import { LISTENING_OPTIONS } from "./options.ts";
import type { Settings } from "./settings.ts";
import { engineFor } from "./transports.ts";

const ABSOLUTE = /^(https?):\/\/(\[[\da-f:.]+\]|[^\s:/@]+)(?::(\d{1,5}))?(\/[^?]*)?$/i;
const ACCOUNTS = "serai.Accounts";

export interface Listed {
  readonly name: string;
  state: "Started" | "Stopped";
  readonly address: string;
  readonly bundle: string;
  readonly route: string;
}

export async function accountsOf(site: Site): Promise<() => Accounts> {
  await site.provide(`service:${ACCOUNTS}`);
  return site.need<Accounts>(ACCOUNTS);
}

export function callerOf({ request }: HttpCall): string {
  return request.socket.remoteAddress ?? "";
}

async function accountGuard(site: Site): Promise<HttpService["guard"]> {
  const accounts = await accountsOf(site);
  return {
    challenges: ['Basic realm="serai", charset="UTF-8"'],
    async identify(call) {
      const credentials = /^Basic +(.+)$/i.exec(call.request.headers.authorization ?? "")?.[1] ?? "";
      const [, user, password = ""] = /^([^:]+):(.*)$/s.exec(Buffer.from(credentials, "base64").toString()) ?? [];
      const identity = user === undefined ? undefined : await accounts().signIn(user, password, callerOf(call));
      return identity && { headers: ["authorization"], user: identity.name };
    },
  };
}

/** The entries that have a value. */
export function given(table: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(table).filter(([, value]) => value !== undefined));
}

export class Listeners {
  readonly #defaults: HttpDefaults;
  readonly #context: string;
  readonly #listed = new Set<Listed>();

  constructor(defaults: HttpDefaults, context: string) {
    this.#defaults = defaults;
    this.#context = context;
  }

  list(): Listed[] {
    return Array.from(this.#listed, (listed) => ({ ...listed }));
  }

  #place(address: string, site: Site): Pick<HttpService, "secure" | "host" | "port" | "path"> {
    const { host, port, certificate, keyStore } = this.#defaults;
    if (!/^\w+:/.test(address)) {
      const context = servletPath(site, "cxf") ?? site.property("cxf.path") ?? this.#context;
      const path = `/${context}/${address}`.replaceAll(/\/+/g, "/").replace(/(?<=.)\/$/, "");
      return { secure: Boolean(certificate ?? keyStore), host, port, path };
    }
    const [, protocol, ownHost, ownPort, path = "/"] = ABSOLUTE.exec(address) ?? [];
    if (ownHost === undefined || Number(ownPort) > 65_535)
      throw new Problem("OPTION_INVALID", {
        message: `"${site.mask(address)}" is not an address to listen on.`,
        hint: "Write it as http://localhost:8080/orders, or as /orders. Only HTTP is served.",
      });
    const secure = protocol!.toLowerCase() === "https";
    return { secure, host: ownHost, port: Number(ownPort ?? (secure ? 443 : 80)), path: path.replace(/(?<=.)\/$/, "") };
  }

  /** `guarded` is false where the accounts are checked by a token in the message. */
  async serviceAt(
    address: string,
    { values, abilities }: Settings<Options>,
    own: Partial<ServerValues>,
    site: Site,
    guarded = abilities.usesAccounts,
  ): Promise<HttpService> {
    const place = this.#place(address, site);
    const { host = place.host, tls } = engineFor(place.port, site);
    const options = {
      ...readOptions(serverOptions, [], { subject: "The endpoint", at: site.at }),
      ...given(tls),
      ...given(Object.fromEntries(Object.keys(LISTENING_OPTIONS).map((name) => [name, values[name]]))),
      ...(abilities.cors && { enableCORS: true, corsOrigins: abilities.cors }),
      ...own,
    };
    return { ...place, host, options, defaults: this.#defaults, guard: guarded ? await accountGuard(site) : undefined };
  }

  async serve(name: string, service: HttpService, inlet: Inlet, binding: ReplyingBinding): Promise<Consumer> {
    const consumer = await serve(service, inlet, binding);
    const address = `${service.secure ? "https" : "http"}://${service.host}:${service.port}${service.path}`;
    const listed: Listed = { name, state: "Stopped", address, bundle: inlet.ctx.bundle.name, route: inlet.routeId };
    this.#listed.add(listed);
    inlet.scope.own(`listing of ${address}`, () => this.#listed.delete(listed));
    return {
      ...consumer,
      resume() {
        listed.state = "Started";
        return consumer.resume();
      },
      pause(reason) {
        listed.state = "Stopped";
        return consumer.pause(reason);
      },
    };
  }
}
