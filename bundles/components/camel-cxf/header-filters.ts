// Camel's `headerFilterStrategy`: headers to keep from leaving, or from being taken in, beyond those that never do.
import { Problem } from "caravanserai";
import { isDeclaredBean, type DeclaredBean, type Site } from "caravanserai/camel-core";
import { INTERNAL_NAME, Source } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { javaRegExp } from "caravanserai/values";
import { CLASS } from "./classes.ts";
import { methodOf, ownOf, requiredMethod, type Method } from "./own.ts";

type Drops = (name: string, value: unknown, x: Exchange) => unknown;

export interface HeaderFilters {
  readonly inbound: readonly Method[];
  readonly outbound: readonly Method[];
  readonly relaysHeaders: boolean;
}

const FROM_OUTSIDE: readonly unknown[] = [Source.caller, Source.callersCredential, Source.backEnd];
const KNOWN_PROPERTIES = /^((in|out)Filter(Pattern|StartsWith)?|relayHeaders|lowerCase|caseInsensitive)$/;

function filterOf(drops: Drops | undefined, isInbound: boolean): Method[] {
  if (!drops) return [];
  const filter = (x: Exchange): void => {
    for (const name of x.headers.keys()) {
      const isConcerned = !INTERNAL_NAME.test(name) && (!isInbound || FROM_OUTSIDE.includes(x.headers.sourceOf(name)));
      if (isConcerned && drops(name, x.headers.get(name), x)) x.headers.delete(name);
    }
  };
  return [filter as Method];
}

function listedIn({ properties }: DeclaredBean, side: "in" | "out"): Drops {
  const listOf = (key: string): string[] => [properties[key] ?? []].flat().map((name) => String(name).toLowerCase());
  const names = listOf(`${side}Filter`);
  const starts = listOf(`${side}FilterStartsWith`);
  const written = properties[`${side}FilterPattern`];
  const pattern = written === undefined ? undefined : javaRegExp(`^(?:${written})$`);
  return (name) => {
    const lowerCase = name.toLowerCase();
    return names.includes(lowerCase) || starts.some((start) => lowerCase.startsWith(start)) || pattern?.test(name);
  };
}

export async function headerFiltersOf(strategy: unknown, site: Site): Promise<HeaderFilters> {
  if (strategy === undefined) return { inbound: [], outbound: [], relaysHeaders: true };
  if (isDeclaredBean(strategy) && CLASS.headerFilters.includes(strategy.className)) {
    const other = Object.keys(strategy.properties).find((name) => !KNOWN_PROPERTIES.test(name));
    if (other)
      throw new Problem("OPTION_UNSUPPORTED", {
        at: strategy.at,
        message: `"${other}" of a header filter strategy is not supported.`,
        hint: "Use removeHeaders in the route.",
      });
    return {
      inbound: filterOf(listedIn(strategy, "in"), true),
      outbound: filterOf(listedIn(strategy, "out"), false),
      relaysHeaders: strategy.properties.relayHeaders !== "false",
    };
  }
  const own = await ownOf(strategy, site);
  if (!site.running) return { inbound: [], outbound: [], relaysHeaders: true };
  const arriving = methodOf(own, "applyFilterToExternalHeaders");
  const leaving = arriving
    ? methodOf(own, "applyFilterToCamelHeaders")
    : requiredMethod(own, "applyFilterToCamelHeaders", "name, value, exchange");
  return { inbound: filterOf(arriving, true), outbound: filterOf(leaving, false), relaysHeaders: true };
}
