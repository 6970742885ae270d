// What an endpoint's options come to: its entity, its query and the query's parameters.
import { Problem } from "caravanserai";
import type { Site } from "caravanserai/camel-core";
import { didYouMean } from "caravanserai/internal";
import { entriesInOrder } from "caravanserai/json";
import { entityNameOf } from "./find-unit.ts";
import { parseJpql } from "./jpql/parser.ts";
import type { Entity } from "./model/entity.ts";
import type { Model, QueryDefinition } from "./model/model.ts";
import type { Family } from "./model/types.ts";
import { OPTIONS, type JpaEndpoint } from "./options.ts";
import { namedQuery, Query, requireEntity } from "./query.ts";

export type Role = "consume" | "produce" | "poll";

export interface Plan {
  readonly entity: Entity | undefined;
  readonly query: Query | undefined;
}

const PARAMETER = /^(?:consumer\.)?parameters\./;
const QUERIES = ["query", "namedQuery", "nativeQuery"] as const;

function invalid(message: string, hint?: string): Problem {
  return new Problem("OPTION_INVALID", { message, hint });
}

/** What can be checked without the entities. */
export function checkOptions({ options, extra }: JpaEndpoint): void {
  const [unknown] = extra.find(([name]) => !PARAMETER.test(name)) ?? [];
  if (unknown !== undefined) {
    const hint = didYouMean(unknown.replace(/^consumer\./, ""), Object.keys(OPTIONS));
    throw new Problem("OPTION_UNKNOWN", { message: `jpa: has no option "${unknown}".`, hint });
  }
  const [first, second] = [...QUERIES, "findEntity" as const, "remove" as const].filter((name) => options[name]);
  if (second) throw invalid(`jpa: takes "${first}" or "${second}", not both.`);
  if (options.query !== undefined) parseJpql(options.query);
}

function definitionOf({ options }: JpaEndpoint, model: Model): QueryDefinition | undefined {
  if (options.query !== undefined) return { text: options.query, native: false };
  if (options.nativeQuery !== undefined)
    return { text: options.nativeQuery, native: true, resultClass: options.resultClass };
  return options.namedQuery === undefined ? undefined : namedQuery(model, options.namedQuery);
}

export function planOf(endpoint: JpaEndpoint, role: Role, model: Model, family: Family): Plan {
  const { options } = endpoint;
  const name = entityNameOf(endpoint);
  const written = definitionOf(endpoint, model);
  // Beside a query, Camel takes any word for the path.
  const entity = name === undefined || written ? undefined : requireEntity(model, name);
  if (!written && !entity && (role !== "produce" || options.findEntity))
    throw new Problem("OPTION_MISSING", { message: "jpa: needs an entity in its path, or a query." });
  const definition =
    written ?? (role === "produce" ? undefined : { text: `select x from ${entity!.name} x`, native: false });
  const query = definition && new Query(definition, model, family);
  if (query?.isUpdate && role !== "produce") throw invalid("The query changes rows, so it cannot be polled.");
  if (query && options.useExecuteUpdate && !query.isUpdate && !definition.native)
    throw invalid("useExecuteUpdate needs an update or a delete.");
  if (role === "consume" && options.consumeDelete && !query!.entity)
    throw invalid(
      "The query's results are no entities, so they cannot be deleted.",
      "Set consumeDelete=false, or a resultClass.",
    );
  return { entity: query?.entity ?? entity, query };
}

/** Nothing if the endpoint gives none. Ask at `prepare` too. */
export async function parametersOf(
  { options, extra }: JpaEndpoint,
  site: Site,
): Promise<Map<string, unknown> | undefined> {
  if (options.parameters === undefined && extra.length === 0) return undefined;
  const inline = extra.map(([name, value]) => [name.replace(PARAMETER, ""), value] as const);
  if (options.parameters === undefined) return new Map(inline);
  const bean = await site.bean(options.parameters);
  return new Map([...(site.running ? entriesIn(bean()) : []), ...inline]);
}

export function entriesIn(map: unknown): [string, unknown][] {
  if (typeof map !== "object" || map === null) throw invalid("The parameters of a query must be a map.");
  return entriesInOrder(map).map(([name, value]) => [String(name), value]);
}
