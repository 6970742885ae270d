// The evaluators of Blueprint's property-placeholder. With one, a colon no longer starts a default.

/** Gives the value of what stands in a placeholder, or undefined. */
export type Evaluator = (content: string, lookup: (key: string) => string | undefined) => string | undefined;

/** Kubernetes tells a container of each service by two variables. */
function serviceVariable(name: string, part: "HOST" | "PORT"): string | undefined {
  return process.env[`${name.toUpperCase().replaceAll("-", "_")}_SERVICE_${part}`];
}

function serviceAddress(name: string): string | undefined {
  const host = serviceVariable(name, "HOST");
  const port = serviceVariable(name, "PORT");
  return host === undefined || port === undefined ? undefined : `${host}:${port}`;
}

/** `env:NAME`, `service:NAME` and the like, with a default after a further colon. Config maps and secrets are not read. */
const fabric8: Evaluator = (content, lookup) => {
  const [, kind, name = "", fallback] = /^(env|sys|service(?:\.host|\.port)?):([^:]*)(?::([^]*))?$/.exec(content) ?? [];
  if (kind === undefined) return lookup(content);
  if (kind === "env" || kind === "sys") return lookup(`${kind}:${name}`) ?? fallback;
  if (kind === "service") return serviceAddress(name) ?? fallback;
  return serviceVariable(name, kind === "service.host" ? "HOST" : "PORT") ?? fallback;
};

/** Names and quoted texts, joined by `+`. Any other expression has no value, and so is reported. */
const jexl: Evaluator = (content, lookup) => {
  const terms = content.match(/'[^']*'|"[^"]*"|[^\s+]+/g) ?? [];
  const values = terms.map((term) => (/^["']/.test(term) ? term.slice(1, -1) : lookup(term)));
  // JEXL adds two numbers where it would join two texts.
  const isSum = values.length > 1 && values.slice(0, 2).every((value) => /^-?[\d.]+$/.test(value ?? ""));
  return isSum || values.includes(undefined) ? undefined : values.join("");
};

export const EVALUATORS: ReadonlyMap<string, Evaluator> = new Map(Object.entries({ fabric8, jexl }));
