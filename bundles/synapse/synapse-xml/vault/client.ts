// Reads secrets through the HTTP API of HashiCorp's vault.
import type { OutgoingHttpHeaders } from "node:http";
import { CLIMBS, originOf, wireBody, type HttpClient } from "caravanserai/camel-http";
import { Outage, permanent, type OutageDetails } from "caravanserai/internal";
import { readJson } from "../message/fragment.ts";
import type { VaultSettings } from "./config.ts";

export type Fields = Readonly<Record<string, unknown>>;

interface Answer {
  readonly status: number;
  readonly content: {
    readonly data?: Fields;
    readonly auth?: { readonly client_token?: string };
    readonly errors?: unknown;
    readonly warnings?: unknown;
  };
}

const TO_ACTIVE_NODE = 307;
const FORBIDDEN = 403;
const NOT_FOUND = 404;

/** A parser's complaint would quote the text, and so the secret. */
function contentOf(body: unknown): Answer["content"] {
  try {
    return Object(readJson(String(body))) as Answer["content"];
  } catch {
    return {};
  }
}

/** The vault's own words say whether it is sealed, or which version of the engine is mounted. */
function describe({ status, content }: Answer): string {
  const remarks = [content.errors, content.warnings].flat().filter((remark) => typeof remark === "string");
  return [`HTTP ${status}`, ...remarks].join(": ").replaceAll(/\s+/g, " ").trim();
}

export class VaultClient {
  readonly #settings: VaultSettings;
  readonly #http: HttpClient;
  #token: Promise<string> | undefined;

  constructor(settings: VaultSettings, http: HttpClient) {
    this.#settings = settings;
    this.#http = http;
  }

  /** For a secret that does not exist, it gives what the vault says of that. */
  async read(path: string, namespace: string | undefined): Promise<Fields | string> {
    const { engineVersion, rootToken } = this.#settings;
    const [mount, ...rest] = path.split("/").filter(Boolean).map(encodeURIComponent);
    if (mount === undefined || CLIMBS.test(`/${path}`))
      throw permanent(new Error(`"${path}" is not the path of a secret in the vault.`));
    const resource = [mount, ...(engineVersion === "2" ? ["data"] : []), ...rest].join("/");
    const token = this.#currentToken();
    let answer = await this.#send(resource, namespace, { "X-Vault-Token": await token });
    const hasExpired = answer.status === FORBIDDEN && !(await this.#isValid(await token));
    if (hasExpired && !rootToken) {
      if (this.#token === token) this.#token = undefined;
      answer = await this.#send(resource, namespace, { "X-Vault-Token": await this.#currentToken() });
    }
    if (answer.status === NOT_FOUND) return describe(answer);
    const fields = engineVersion === "2" ? answer.content.data?.data : answer.content.data;
    if (answer.status === 200 && fields) return fields as Fields;
    // A good token that lacks the right is no refused login, so one message's path does not hold up all the others.
    const refusedLogin = hasExpired && Boolean(rootToken);
    throw this.#outage(describe(answer), { trouble: `does not give ${path}`, refusedLogin });
  }

  /** The vault says the same of a token that has expired as of one that lacks a right, and a role's logins may be few. */
  async #isValid(token: string): Promise<boolean> {
    const { status } = await this.#send("auth/token/lookup-self", this.#settings.namespace, { "X-Vault-Token": token });
    return status === 200;
  }

  #currentToken(): Promise<string> {
    this.#token ??= this.#logIn().catch((error: unknown) => {
      this.#token = undefined;
      throw error;
    });
    return this.#token;
  }

  async #logIn(): Promise<string> {
    const { rootToken, roleId, secretId, ldapUsername = "", ldapPassword, namespace } = this.#settings;
    if (rootToken) return rootToken;
    const [resource, login] =
      roleId && secretId
        ? ["auth/approle/login", { role_id: roleId, secret_id: secretId }]
        : [`auth/ldap/login/${encodeURIComponent(ldapUsername)}`, { password: ldapPassword }];
    const answer = await this.#send(resource, namespace, {}, login);
    const token = answer.content.auth?.client_token;
    if (token) return token;
    throw this.#outage(describe(answer), { trouble: "gives no token", refusedLogin: answer.status < 500 });
  }

  async #send(
    resource: string,
    namespace: string | undefined,
    headers: OutgoingHttpHeaders,
    login?: Fields,
  ): Promise<Answer> {
    const url = new URL(`${this.#settings.address.replace(/\/+$/, "")}/v1/${resource}`);
    // A proxy of the vault may demand it.
    headers["X-Vault-Request"] = "true";
    if (namespace) headers["X-Vault-Namespace"] = namespace;
    const body = login && wireBody(JSON.stringify(login), "application/json", headers);
    const sendTo = (to: URL): ReturnType<HttpClient["send"]> =>
      this.#http
        .send({ origin: originOf(to), method: login ? "POST" : "GET", path: to.pathname, headers, body })
        .catch((error: unknown) => {
          throw this.#outage((error as Error).cause ?? (error as Error).message);
        });
    let reply = await sendTo(url);
    // A standby node names the active one. The token goes along once, and never out of TLS.
    const { location = "" } = reply.headers;
    const active = reply.status === TO_ACTIVE_NODE && URL.canParse(location, url.href) && new URL(location, url);
    if (active && ["https:", url.protocol].includes(active.protocol)) reply = await sendTo(active);
    return { status: reply.status, content: contentOf(reply.body) };
  }

  #outage(cause: unknown, details: OutageDetails = {}): Outage {
    return new Outage(`The vault at ${this.#settings.address}`, cause, undefined, details);
  }
}
