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

const FUNCTION = String.raw`(?:env|sys|service(?:\.host|\.port)?)`;
const CALL = new RegExp(String.raw`^(${FUNCTION}(?:\+${FUNCTION})*):([^:]*)(?::([^]*))?$`);

function applyFunction(kind: string, name: string, lookup: Parameters<Evaluator>[1]): string | undefined {
  if (kind === "env" || kind === "sys") return lookup(`${kind}:${name}`);
  if (kind === "service") return serviceAddress(name);
  return serviceVariable(name, kind === "service.host" ? "HOST" : "PORT");
}

/**
 * `env:NAME`, `service:NAME` and the like, with a default after a further colon. In `env+service:NAME`, each function
 * takes the result of the one before. Config maps and secrets are not read.
 */
const fabric8: Evaluator = (content, lookup) => {
  const [, chain, name, fallback] = CALL.exec(content) ?? [];
  if (chain === undefined) return lookup(content);
  let value = name;
  for (const kind of chain.split("+")) value = value === undefined ? undefined : applyFunction(kind, value, lookup);
  return value ?? fallback;
};

/** Names and quoted texts, joined by `+`. Any other expression has no value, and so is reported. */
const jexl: Evaluator = (content, lookup) => {
  const terms = content.match(/'[^']*'|"[^"]*"|[^\s+]+/g) ?? [];
  const values = terms.map((term) => (/^["']/.test(term) ? term.slice(1, -1) : lookup(term)));
  // JEXL adds two numbers where it would join two texts.
  const isSum = values.length > 1 && values.slice(0, 2).every((value) => /^-?[\d.]+$/.test(value ?? ""));
  return isSum || values.includes(undefined) ? undefined : values.join("");
};

// "camel" is the name that fabric8's evaluator had at first.
export const EVALUATORS: ReadonlyMap<string, Evaluator> = new Map(Object.entries({ fabric8, camel: fabric8, jexl }));
