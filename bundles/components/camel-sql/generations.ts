// An embedded database of Spring's keeps its rows through a redeploy, for as long as its scripts stay the same.
import type { BundleContext } from "caravanserai";
import { quoteName, type DataSource, type Queryable } from "caravanserai/jdbc";

/** Begins the names of schemas that wait for a change to commit or to go back. */
const ASIDE = "serai_aside_";

/** What one set of scripts has made of the database. */
export interface Generation {
  /** Stands for the scripts. */
  readonly digest: string;
  /** The runs of scripts that it has had. */
  readonly done: Set<string>;
  /** The names of its schemas, each with the name that it has while it is set aside. */
  schemas: ReadonlyMap<string, string>;
}

interface Generations {
  current: Generation | undefined;
  readonly aside: Map<string, Generation>;
  renamings: number;
}

/** A pool outlives a redeploy, and ends when its bundle or the container stops. */
const ofSources = new WeakMap<DataSource, Generations>();

async function schemasOf(database: Queryable): Promise<string[]> {
  const query = "select nspname from pg_namespace where nspname !~ '^(pg_|information_schema$)'";
  return (await database.query(query)).rows.map(({ nspname }) => nspname as string);
}

async function dropSchemas(database: Queryable, names: Iterable<string>): Promise<void> {
  for (const name of names) await database.query(`drop schema if exists ${quoteName(name)} cascade`);
}

async function rename(database: Queryable, from: string, to: string): Promise<void> {
  await database.query(`alter schema ${quoteName(from)} rename to ${quoteName(to)}`);
}

/** Gives the generation of these scripts, which is empty if it is new. The one before it is kept until the change is over. */
export async function switchTo(digest: string, source: DataSource, ctx: BundleContext): Promise<Generation> {
  const all: Generations = ofSources.get(source) ?? { current: undefined, aside: new Map(), renamings: 0 };
  ofSources.set(source, all);
  const { current, aside } = all;
  if (current?.digest === digest) return current;
  const next = aside.get(digest) ?? { digest, done: new Set<string>(), schemas: new Map<string, string>() };
  await source.transaction(async (database) => {
    const found = await schemasOf(database);
    if (current) {
      const inUse = found.filter((name) => !name.startsWith(ASIDE));
      current.schemas = new Map(inUse.map((name) => [name, `${ASIDE}${all.renamings++}`]));
      for (const [name, nameAside] of current.schemas) await rename(database, name, nameAside);
    } else await dropSchemas(database, found);
    for (const [name, nameAside] of next.schemas) await rename(database, nameAside, name);
    await database.query("create schema if not exists public");
  });
  all.current = next;
  aside.delete(digest);
  if (!current) return next;
  aside.set(current.digest, current);
  ctx.afterChange(async () => {
    const left = [...aside.values()].flatMap(({ schemas }) => [...schemas.values()]);
    aside.clear();
    await dropSchemas(source, left);
  });
  return next;
}
