// An expression cannot wait for the vault. So a step before its mediator tries it, and fetches the secrets that it asks for.
import { Problem, Unmet, type ConfigReader } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { RunningSite } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { step } from "../flow/steps.ts";
import { unsupported } from "../read/elements.ts";
import { vaultConfig, type VaultSettings } from "./config.ts";
import { Secrets, type SecretName } from "./secrets.ts";

type Evaluate = (x: Exchange) => unknown;

/** The reading of one mediator. */
interface Mediator {
  readonly config: ConfigReader;
  readonly expressions: Evaluate[];
  secrets?: Secrets;
}

const FILE = `etc/${vaultConfig.pid}.cfg`;
const secretsByBundle = new WeakMap<ConfigReader, Secrets>();

let mediator: Mediator | undefined;
let lookupCount = 0;
/** While expressions are tried, this is told of each secret that they ask for. */
let asked: ((name: SecretName) => void) | undefined;

function settingsOf(config: ConfigReader, { at }: XmlElement): VaultSettings {
  const values = config.get(vaultConfig);
  const { address, rootToken, roleId, secretId, ldapUsername, ldapPassword } = values;
  if (address === undefined || !(rootToken || (roleId && secretId) || (ldapUsername && ldapPassword))) {
    const hint = `Set address in ${FILE}, and rootToken, or roleId and secretId, or ldapUsername and ldapPassword.`;
    throw new Unmet("REFERENCE_MISSING", { at, message: "No vault is set for this look-up.", hint });
  }
  if (!/^https?:\/\//.test(address) || !URL.canParse(address))
    throw new Problem("OPTION_INVALID", { at: { file: FILE }, message: '"address" is not an HTTP address.' });
  return { ...values, address };
}

/** The function takes a path and a field, with a namespace before them or without. */
export function vaultLookup(element: XmlElement, written: string): (texts: readonly string[]) => string {
  if (!mediator) throw unsupported(element, "Look it up with a <property> before.", "A vault's secret in this place");
  const secrets = secretsByBundle.get(mediator.config) ?? new Secrets(settingsOf(mediator.config, element));
  secretsByBundle.set(mediator.config, secrets);
  mediator.secrets = secrets;
  lookupCount++;
  // Only what the expression spells out: a message must not read the environment.
  const filled = (text: string): string =>
    (text.startsWith("$env:") && written.includes(text) && process.env[text.slice("$env:".length)]) || text;
  return (given) => {
    const texts = given.map(filled);
    const name: SecretName = [texts.at(-3), texts.at(-2)!, texts.at(-1)!];
    asked?.(name);
    const value = secrets.held(name);
    if (value !== undefined) return value;
    throw new Error(`The path ${name[1]} was not known before <${element.name}> began. Set it in an earlier mediator.`);
  };
}

/** Takes note of the expression that `compile` gives, if it looks a secret up. */
export function notingLookups<T extends { select: Evaluate }>(compile: () => T): T {
  const before = lookupCount;
  const expression = compile();
  if (lookupCount > before) mediator!.expressions.push(expression.select);
  return expression;
}

function secretsAskedFor(expressions: readonly Evaluate[], x: Exchange): SecretName[] {
  const names: SecretName[] = [];
  asked = (name) => names.push(name);
  for (const evaluate of expressions) {
    try {
      evaluate(x);
    } catch {
      // A secret is not there yet, or it is a failure that the mediator itself will meet.
    }
  }
  asked = undefined;
  return names;
}

async function fetchFor(x: Exchange, expressions: Evaluate[], secrets: Secrets, site: RunningSite): Promise<void> {
  const fetched = new Set<string>();
  // An expression stops at the first secret that is missing, and may then ask for another.
  for (;;) {
    const due = secretsAskedFor(expressions, x).filter((name) => !secrets.isFresh(name) && !fetched.has(String(name)));
    if (due.length === 0) return;
    for (const name of due) fetched.add(String(name));
    await Promise.all(due.map((name) => secrets.refresh(name, site.ctx)));
  }
}

/** The step that `read` gives, after one that fetches its secrets if it has any. */
export function withSecrets(element: XmlElement, config: ConfigReader, read: () => Step): Step[] {
  const outer = mediator;
  const own: Mediator = { config, expressions: [] };
  mediator = own;
  try {
    const inner = read();
    const { secrets, expressions } = own;
    if (!secrets) return [inner];
    const create = async (site: RunningSite): Promise<Evaluate> => {
      await secrets.open(site.ctx);
      return (x) => fetchFor(x, expressions, secrets, site);
    };
    return [step(element, "(vault)", { create }), inner];
  } finally {
    mediator = outer;
  }
}
