// Gathers a breaker's settings: from properties, the context's default, the configuration that it names, and its own.
import { Unmet } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { BreakerConfiguration, Step } from "caravanserai/routes";
import { routeInvalid } from "../spi/problems.ts";
import type { StepSite } from "../spi/step.ts";
import { DIALECTS, type BreakerSettings, type Dialect } from "./dialects.ts";

function configurationNamed(id: string, shared: readonly BreakerConfiguration[]): BreakerConfiguration {
  const found = shared.find((candidate) => candidate.id === id.replace(/^#(bean:)?/, ""));
  if (found) return found;
  const ids = shared.flatMap((candidate) => candidate.id ?? []);
  throw new Unmet("REFERENCE_MISSING", {
    message: `There is no circuit breaker configuration "${id}".`,
    hint: didYouMean(id, ids) ?? `Define it in the context, as in <resilience4jConfiguration id="${id}"/>.`,
  });
}

function fromProperties({ options, properties }: Dialect, site: StepSite): Record<string, string> {
  const entries = Object.keys(options).flatMap((name) => {
    const dashed = name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    const value = site.property(`${properties}.${name}`) ?? site.property(`${properties}.${dashed}`);
    return value === undefined ? [] : [[name, value] as const];
  });
  return Object.fromEntries(entries);
}

export function breakerSettings(step: Step, reference: string | undefined, site: StepSite): BreakerSettings {
  const shared = site.context.breakerConfigurations ?? [];
  const own = Object.entries(step.parts ?? {}).map(([kind, part]): BreakerConfiguration => ({ ...part, kind }));
  const chosen = reference === undefined ? own : [configurationNamed(reference, shared), ...own];
  const defaults = shared.filter(({ id }) => id === undefined);
  const usual = step.kind === "hystrix" ? "hystrixConfiguration" : (defaults[0]?.kind ?? "resilience4jConfiguration");
  const kind = chosen[0]?.kind ?? usual;
  const other = chosen.find((layer) => layer.kind !== kind);
  if (other) throw routeInvalid(`<${step.kind}> has both a ${kind} and a ${other.kind}.`, "Keep one.", other.at);
  const dialect = DIALECTS[kind]!;
  const options = fromProperties(dialect, site);
  for (const layer of [...defaults.filter((candidate) => candidate.kind === kind), ...chosen]) {
    // Each is checked by itself, so that a mistake is shown where it stands.
    site.settings(layer, dialect, `<${kind}>`);
    Object.assign(options, layer.options);
  }
  const described = Object.entries(options).filter(([name]) =>
    Object.entries(dialect.options).some(([known, { aliases }]) => known === name || aliases?.includes(name)),
  );
  return dialect.settings(site.settings({ options: Object.fromEntries(described), at: step.at }, dialect, `<${kind}>`));
}
