// A connection of WSO2's HTTP connector: the local entry that holds <http.init>. WSO2 makes an endpoint of it too.
import { choice } from "caravanserai";
import { readOptions, type XmlElement } from "caravanserai/internal";
import { isHttpAddress, readAuthorization, type Manner } from "../endpoints/address.ts";
import { readHealthRules } from "../endpoints/health.ts";
import { childrenOf, invalid, single, textIn, unsupported } from "../read/elements.ts";
import { filledIn } from "../read/settings.ts";

export interface Connection {
  /** Without one, each operation has a whole address as its path. */
  readonly baseUrl: string | undefined;
  readonly manner: Manner;
}

/** An endpoint's elements, and the connection's names for what stands in them. */
const HEALTH = {
  timeout: { timeoutDuration: "duration", timeoutAction: "responseAction" },
  suspendOnFailure: {
    suspendErrorCodes: "errorCodes",
    suspendInitialDuration: "initialDuration",
    suspendProgressionFactor: "progressionFactor",
    suspendMaximumDuration: "maximumDuration",
  },
  markForSuspension: { retryErrorCodes: "errorCodes", retryCount: "retriesBeforeSuspension", retryDelay: "retryDelay" },
};
const LOGIN = { username: "username", password: "password" };
/** The editor writes these into every connection. They are labels, or count only with OAuth. */
const LABELS = "name connectionType miscellaneousDescription trace statistics oauthAuthorizationMode oauthGrantType";
const KNOWN = [
  "baseUrl",
  "authType",
  ...[LOGIN, ...Object.values(HEALTH)].flatMap((names) => Object.keys(names)),
  ...LABELS.split(" "),
];

/** A connector's parameter has braces around its expression, or none. */
export function withoutBraces(written: string): string {
  return /^\{(\$\{[^{}]*\})\}$/.exec(written)?.[1] ?? written;
}

function regrouped(init: XmlElement, name: string, names: Readonly<Record<string, string>>): XmlElement {
  const children = init.children
    .filter((child) => Object.hasOwn(names, child.name))
    .map((child) => ({ ...child, name: names[child.name]!, text: withoutBraces(child.text.trim()) }));
  return { ...init, name, children };
}

function authorizationOf(init: XmlElement): string | undefined {
  const element = single(init.children.filter(({ name }) => name === "authType"));
  if (!element) return undefined;
  if (/^oauth$/i.test(textIn(element)))
    throw unsupported(element, "Make the call in a Camel route, whose http: endpoint has OAuth2.", "OAuth");
  const options = { authType: choice(["None", "Basic Auth"], { doc: "" }) };
  const { authType } = readOptions(options, [["authType", textIn(element)]], {
    subject: "<http.init>",
    at: element.at,
  });
  if (authType === "None") return undefined;
  return readAuthorization({ ...init, children: [regrouped(init, "basicAuth", LOGIN)] });
}

function baseUrlIn(base: XmlElement): string {
  const baseUrl = filledIn(withoutBraces(textIn(base)), base);
  if (!isHttpAddress(baseUrl) || /[{}]/.test(baseUrl))
    throw invalid(base, "<baseUrl> is not an HTTP address.", "Write http://host:port/path, or ${configs.NAME}.");
  return baseUrl;
}

export function readConnection(entry: XmlElement, operation: XmlElement): Connection {
  const [written] = entry.children;
  if (written?.name !== "http.init")
    throw invalid(operation, 'The local entry that "configKey" names holds no <http.init>.');
  const init = { ...written, children: written.children.filter(({ text }) => text.trim() !== "") };
  const authorization = authorizationOf(init);
  const base = single(childrenOf(init, ...KNOWN).baseUrl ?? []);
  const baseUrl = base && baseUrlIn(base);
  const groups = Object.entries(HEALTH).map(([name, names]) => [name, [regrouped(init, name, names)]] as const);
  return { baseUrl, manner: { authorization, rules: readHealthRules(Object.fromEntries(groups)) } };
}
