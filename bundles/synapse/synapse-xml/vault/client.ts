// Reads secrets through the HTTP API of HashiCorp's vault.
import type { OutgoingHttpHeaders } from "node:http";
import { CLIMBS, originOf, wireBody, type HttpClient } from "caravanserai/camel-http";
import { Outage, permanent, type OutageDetails } from "caravanserai/internal";
import { readJson } from "../message/fragment.ts";
import type { VaultSettings } from "./config.ts";

export type Fields = Readonly<Record<string, unknown>>;

interface Answer {
  readonly status: number;
  readonly content: { readonly data?: Fields; readonly auth?: { readonly client_token?: string } };
}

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

export class VaultClient {
  readonly #settings: VaultSettings;
  readonly #http: HttpClient;
  #token: Promise<string> | undefined;

  constructor(settings: VaultSettings, http: HttpClient) {
    this.#settings = settings;
    this.#http = http;
  }

  /** A secret that does not exist has no fields. */
  async read(path: string, namespace: string | undefined): Promise<Fields> {
    const { engineVersion, rootToken } = this.#settings;
    const [mount, ...rest] = path.split("/").filter(Boolean).map(encodeURIComponent);
    if (mount === undefined || CLIMBS.test(`/${path}`))
      throw permanent(new Error(`"${path}" is not the path of a secret in the vault.`));
    const resource = [mount, ...(engineVersion === "2" ? ["data"] : []), ...rest].join("/");
    const token = this.#currentToken();
    let answer = await this.#send(resource, namespace, { "X-Vault-Token": await token });
    // The vault says the same of a token that has expired as of one that lacks the right.
    if (answer.status === FORBIDDEN && rootToken === undefined) {
      if (this.#token === token) this.#token = undefined;
      answer = await this.#send(resource, namespace, { "X-Vault-Token": await this.#currentToken() });
    }
    if (answer.status === NOT_FOUND) return {};
    const fields = engineVersion === "2" ? answer.content.data?.data : answer.content.data;
    if (answer.status === 200 && fields) return fields as Fields;
    const details = { trouble: `does not give ${path}`, refusedLogin: answer.status === FORBIDDEN };
    throw this.#outage(`HTTP ${answer.status}`, details);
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
    if (rootToken !== undefined) return rootToken;
    const [resource, login] =
      roleId === undefined
        ? [`auth/ldap/login/${encodeURIComponent(ldapUsername)}`, { password: ldapPassword }]
        : ["auth/approle/login", { role_id: roleId, secret_id: secretId }];
    const { status, content } = await this.#send(resource, namespace, {}, login);
    const token = content.auth?.client_token;
    if (token) return token;
    throw this.#outage(`HTTP ${status}`, { trouble: "gives no token", refusedLogin: status < 500 });
  }

  async #send(
    resource: string,
    namespace: string | undefined,
    headers: OutgoingHttpHeaders,
    login?: Fields,
  ): Promise<Answer> {
    const url = new URL(`${this.#settings.address.replace(/\/+$/, "")}/v1/${resource}`);
    if (namespace !== undefined) headers["X-Vault-Namespace"] = namespace;
    const body = login && wireBody(JSON.stringify(login), "application/json", headers);
    const request = { origin: originOf(url), method: login ? "POST" : "GET", path: url.pathname, headers, body };
    const reply = await this.#http.send(request).catch((error: unknown) => {
      throw this.#outage((error as Error).cause ?? (error as Error).message);
    });
    return { status: reply.status, content: contentOf(reply.body) };
  }

  #outage(cause: unknown, details: OutageDetails = {}): Outage {
    return new Outage(`The vault at ${this.#settings.address}`, cause, undefined, details);
  }
}
