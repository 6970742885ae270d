// Enforces a contract's security schemes with the server's logins.
import { readOptions } from "caravanserai/internal";
import type { Site } from "caravanserai/camel-core";
import { readQuery } from "caravanserai/camel-http";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import type { RestConfigurationDefinition } from "caravanserai/routes";
import { authOptions, guardOf, keyMatcherOf, type Guard, type Identity } from "../auth.ts";
import type { ApiDocument, SecurityRequirement, SecurityScheme } from "./document.ts";
import { mapValues } from "./embedding.ts";
import { cookiesOf, textsOf } from "./fields.ts";

type Kind = keyof typeof LOGINS;
type Setting = readonly [name: string, value: string];

/** The options that enforce each kind of scheme, and the one that a hint names. */
const LOGINS = {
  key: { options: /^apiKey$/i, hint: "apiKey" },
  basic: { options: /^auth(Username|Password)$/i, hint: "authUsername and authPassword" },
  token: { options: /^(jwt\w+|jwksUri)$/i, hint: "jwksUri, jwtPublicKey or jwtSecret" },
};
const ANONYMOUS: Identity = { headers: [] };
const SERVER_PROPERTIES = ["componentProperty", "endpointProperty", "consumerProperty"];

function kindOf({ type, scheme = "", in: place = "", name }: SecurityScheme): Kind | undefined {
  if (type === "apiKey") return name && /^(header|query|cookie)$/.test(place) ? "key" : undefined;
  if (type === "oauth2" || type === "openIdConnect") return "token";
  if (type === "http" && /^bearer$/i.test(scheme)) return "token";
  return type === "http" && /^basic$/i.test(scheme) ? "basic" : undefined;
}

function schemeOfSetting(setting: string): string {
  return setting.slice(0, Math.max(0, setting.lastIndexOf(".")));
}

/** Without the settings such as `adminKey.apiKey`, which are no options of the server. */
export function withoutSchemeLogins(
  configuration: RestConfigurationDefinition,
  documents: readonly ApiDocument[],
): RestConfigurationDefinition {
  const schemes = documents.flatMap(({ root }) => Object.keys(root.components?.securitySchemes ?? {}));
  const properties = mapValues(configuration.properties ?? {}, (pairs) =>
    Object.fromEntries(Object.entries(pairs).filter(([name]) => !schemes.includes(schemeOfSetting(name)))),
  );
  return { ...configuration, properties };
}

/** For a key in the query or in a cookie. */
function keyGuard({ in: place, name = "" }: SecurityScheme, keys: string): Guard {
  const isKey = keyMatcherOf(keys);
  const identity = place === "query" ? { headers: [], parameters: [name] } : ANONYMOUS;
  return {
    challenges: ["ApiKey"],
    identify({ query, request }) {
      const offered = textsOf(place === "query" ? readQuery(query) : cookiesOf(request.headers.cookie), name);
      return offered.length === 1 && isKey(offered[0]!) ? identity : undefined;
    },
  };
}

function hasScopes({ claims }: Identity, scopes: readonly string[]): boolean {
  const granted = [claims?.scope, claims?.scp]
    .flat()
    .flatMap((claim) => (typeof claim === "string" ? claim.split(" ") : []));
  return scopes.every((scope) => granted.includes(scope));
}

function joined(identities: readonly Identity[]): Identity {
  return {
    headers: identities.flatMap(({ headers }) => headers),
    parameters: identities.flatMap(({ parameters = [] }) => parameters),
    user: identities.find(({ user }) => user !== undefined)?.user,
    claims: identities.find(({ claims }) => claims)?.claims,
  };
}

export class ContractSecurity {
  readonly #document: ApiDocument;
  readonly #guards = new Map<string, Guard>();
  readonly #kinds = new Map<string, Kind | undefined>();

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  /** Makes a guard for each scheme that is demanded, or refuses the contract. `demandsCertificates` is true of a server with `trust`. */
  async load(
    demanded: readonly SecurityRequirement[],
    { properties = {} }: RestConfigurationDefinition,
    demandsCertificates: boolean,
    site: Site,
  ): Promise<void> {
    const names = new Set(demanded.flatMap((requirement) => Object.keys(requirement)));
    const settings = SERVER_PROPERTIES.flatMap((element) => Object.entries(properties[element] ?? {}));
    for (const name of names) this.#kinds.set(name, kindOf(this.#scheme(name)));
    for (const name of names) {
      const isCertificate = this.#scheme(name).type === "mutualTLS";
      if (isCertificate && !demandsCertificates)
        throw this.#unenforceable(name, 'Serve https, and name the authorities of client certificates in "trust".');
      // With `trust`, nobody without a good certificate gets as far as a request.
      this.#guards.set(
        name,
        isCertificate ? { challenges: [], identify: () => ANONYMOUS } : await this.#guardOfScheme(name, settings, site),
      );
    }
    const kinds = [...this.#kinds.values()];
    const isUnused = ([name]: Setting): boolean =>
      Object.entries(LOGINS).some(([kind, { options }]) => options.test(name) && !kinds.includes(kind as Kind));
    const unused = names.size > 0 ? settings.find(isUnused) : undefined;
    if (unused)
      throw this.#document.refusal(
        `no security scheme takes "${unused[0]}", so it would check no caller.`,
        "Add its scheme to the contract, or remove it.",
      );
  }

  /** Admits who meets any one of the requirements. Nothing for a contract that demands no scheme at all: the server's own logins hold then. */
  guardFor(requirements: readonly SecurityRequirement[]): Guard | undefined {
    if (this.#guards.size === 0) return undefined;
    const demands = requirements.flatMap((requirement) => Object.entries(requirement));
    for (const [name, scopes] of demands) {
      if (scopes?.length && this.#kinds.get(name) !== "token")
        throw this.#unenforceable(name, `Only a token can hold the roles ${scopes.join(", ")}.`);
    }
    if (demands.length === 0) return { challenges: [], identify: () => ANONYMOUS };
    // An empty requirement admits anybody, so those who do log in are told apart first.
    const ordered = requirements.toSorted((left, right) => Object.keys(right).length - Object.keys(left).length);
    const challenges = new Set(demands.flatMap(([name]) => this.#guards.get(name)!.challenges));
    return { challenges: [...challenges], identify: (call) => this.#identify(ordered, call) };
  }

  anyLogin(): Guard | undefined {
    return this.guardFor([...this.#guards.keys()].map((name) => ({ [name]: [] })));
  }

  async #identify(requirements: readonly SecurityRequirement[], call: HttpCall): Promise<Identity | undefined> {
    let lacksScope = false;
    for (const requirement of requirements) {
      const names = Object.keys(requirement);
      const identify = async (name: string): Promise<Identity | undefined> => this.#guards.get(name)!.identify(call);
      const identities = (await Promise.all(names.map(identify))).filter((identity) => identity !== undefined);
      if (identities.length < names.length) continue;
      if (names.every((name, index) => hasScopes(identities[index]!, requirement[name] ?? [])))
        return joined(identities);
      lacksScope = true;
    }
    if (lacksScope) throw new HttpRefusal(403, "The token lacks a scope that this operation needs.");
    return undefined;
  }

  #scheme(name: string): SecurityScheme {
    const scheme = this.#document.resolve(this.#document.root.components?.securitySchemes?.[name]);
    if (!scheme) throw this.#unenforceable(name, "Define it under components.securitySchemes.");
    return scheme;
  }

  async #guardOfScheme(name: string, settings: readonly Setting[], site: Site): Promise<Guard> {
    const scheme = this.#scheme(name);
    const kind = this.#kinds.get(name);
    if (!kind)
      throw this.#unenforceable(name, "Use an API key, HTTP basic, a bearer JWT, oauth2, openIdConnect or mutualTLS.");
    const { options, hint } = LOGINS[kind];
    // Two schemes of a kind tell callers apart, so one's key must not open the other.
    const isAlone = [...this.#kinds.values()].filter((other) => other === kind).length === 1;
    const own = settings
      .filter(([key]) => schemeOfSetting(key) === name)
      .map(([key, value]): Setting => [key.slice(name.length + 1), value]);
    const unfit = own.find(([key]) => !options.test(key));
    if (unfit) throw this.#unenforceable(name, `It takes ${hint}, and not "${unfit[0]}".`);
    const shared = settings.filter(([key]) => options.test(key) && (isAlone || /^jwt(Issuer|Audience)$/i.test(key)));
    const { at } = this.#document;
    const values = readOptions(authOptions, [...shared, ...own], { subject: `The security scheme ${name}`, at });
    const guard = await guardOf({ ...values, apiKeyHeader: scheme.name ?? "" }, site.home.base, site.log, at);
    if (!guard)
      throw this.#unenforceable(
        name,
        `Set ${hint} as an endpointProperty of the restConfiguration${isAlone ? "" : `, with "${name}." before the key`}.`,
      );
    return kind === "key" && scheme.in !== "header" ? keyGuard(scheme, values.apiKey!) : guard;
  }

  #unenforceable(name: string, hint: string): Error {
    return this.#document.refusal(`the security scheme "${name}" cannot be enforced.`, hint);
  }
}
