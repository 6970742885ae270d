// jpa: as a to, and for pollEnrich.
import type { Poller, Processor, RunningSite } from "caravanserai/camel-core";
import { databaseFor, steering } from "caravanserai/camel-sql";
import type { Exchange } from "caravanserai/routes";
import { isAsyncIterable, isByteStream, isLazyBody, isList, isNothing, toText, unbatched } from "caravanserai/values";
import { count } from "./entity-manager.ts";
import { jpaError, unfit } from "./errors.ts";
import type { Parameters } from "./jpql/sql.ts";
import type { Entity } from "./model/entity.ts";
import type { JpaEndpoint } from "./options.ts";
import { entriesIn, type Plan } from "./plan.ts";
import { theOnly, type Query } from "./query.ts";
import { inSession, isOneRow, Session, type Typed } from "./session/session.ts";
import type { PersistenceUnit } from "./units/unit.ts";

const PROPERTY = "property:";

function answer(x: Exchange, { options: { outputTarget } }: JpaEndpoint, result: unknown): void {
  if (!outputTarget) x.body = result;
  else if (outputTarget.startsWith(PROPERTY)) x.properties.set(outputTarget.slice(PROPERTY.length), result);
  else x.headers.set(outputTarget, result);
}

/** Nothing for a body that is one thing. Rows that a data format gives one by one are read into a list. */
async function listIn(body: unknown): Promise<unknown[] | undefined> {
  if (isList(body)) return [...body];
  if (!isAsyncIterable(body) || isByteStream(body) || isLazyBody(body)) return undefined;
  const items: unknown[] = [];
  for await (const next of body) for (const item of unbatched(next)) items.push(item);
  return items;
}

function storing({ options }: JpaEndpoint, unit: PersistenceUnit, named: Entity | undefined): Processor {
  const { remove, usePersist } = options;
  const typed = (object: unknown): Typed => {
    const entity = unit.model.entityOf(object) ?? named;
    if (!entity) throw unfit("The body is of no entity's class. Name its entity, as in jpa:com.acme.Order.");
    return [entity, object];
  };
  return async (x) => {
    if (isNothing(x.body)) return;
    const list = await listIn(x.body);
    const objects = list ?? [x.body];
    const items = objects.map(typed);
    const results = await inSession(x, await unit.open(), !isOneRow(items), async (session) => {
      if (remove) return session.remove(items);
      return usePersist ? session.persist(items) : session.merge(items);
    });
    const stored = usePersist ? objects : results!;
    x.body = list ? stored : stored[0];
  };
}

function finding(endpoint: JpaEndpoint, unit: PersistenceUnit, entity: Entity): Processor {
  return async (x) => {
    if (isNothing(x.body)) return;
    const id = isLazyBody(x.body) ? x.text() : x.body;
    const found = await inSession(x, await unit.open(), false, (session) => session.find(entity, id));
    if (!found && endpoint.options.singleResult)
      throw jpaError("NoResultException", `There is no ${entity.name} ${toText(id)}.`);
    answer(x, endpoint, found);
  };
}

/** The endpoint's texts are Simple. Those that have come from a message, in a header or through a toD, stay as they are. */
function parameterReader(
  { dynamic, extra }: JpaEndpoint,
  written: Parameters | undefined,
  site: RunningSite,
): (x: Exchange) => Parameters {
  if (!written) return (x) => new Map(entriesIn(steering(x, "CamelJpaParameters") ?? {}));
  const computed = new Set(dynamic ? extra.map(([, value]) => value) : []);
  const readers = Array.from(written, ([name, value]) => {
    const isSimple = typeof value === "string" && !computed.has(value);
    return [name, isSimple ? site.simple(value) : () => value] as const;
  });
  return (x) => new Map(readers.map(([name, read]) => [name, read(x)]));
}

function querying(
  endpoint: JpaEndpoint,
  unit: PersistenceUnit,
  query: Query,
  read: (x: Exchange) => Parameters,
): Processor {
  const { firstResult, maximumResults, singleResult, useExecuteUpdate } = endpoint.options;
  return async (x) => {
    const parameters = read(x);
    const result = await inSession(x, await unit.open(), false, async (session) => {
      if (query.isUpdate || useExecuteUpdate) return session.executeUpdate(query, parameters);
      const first = count(steering(x, "CamelJpaFirstResult") ?? firstResult);
      const most = count(steering(x, "CamelJpaMaximumResults") ?? maximumResults);
      const results = await session.select(query, parameters, { first, most });
      return singleResult ? theOnly(results) : results;
    });
    answer(x, endpoint, result);
  };
}

export function produce(
  endpoint: JpaEndpoint,
  site: RunningSite,
  unit: PersistenceUnit,
  { entity, query }: Plan,
  parameters: Parameters | undefined,
): Processor {
  if (query) return querying(endpoint, unit, query, parameterReader(endpoint, parameters, site));
  return endpoint.options.findEntity ? finding(endpoint, unit, entity!) : storing(endpoint, unit, entity);
}

/** As in Camel: a lone result as it is, any other number as a list, and nothing is deleted or watched for changes. */
export function poller(
  { options }: JpaEndpoint,
  site: RunningSite,
  unit: PersistenceUnit,
  { query }: Plan,
  parameters: Parameters = new Map(),
): Poller {
  return async (into) => {
    const store = await unit.open();
    const session = new Session(store, databaseFor(into, store.source));
    const results = await session.select(query!, parameters, { first: 0, most: options.maximumResults });
    return site.createExchange(results.length === 1 ? results[0] : results);
  };
}
