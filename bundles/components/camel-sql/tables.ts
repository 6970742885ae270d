import type { DataSource, SqlError } from "caravanserai/jdbc";

/** Runs `work` at the first call, and again only after a failure. */
export function onceItWorks(work: () => Promise<void>): () => Promise<void> {
  let done: Promise<void> | undefined;
  return () => {
    done ??= work().catch((error: unknown) => {
      done = undefined;
      throw error;
    });
    return done;
  };
}

/** Makes a table unless it is there, so an account that may not create tables can use one that was made for it. */
export function tableMaker(
  source: DataSource,
  table: string,
  columns: (family: string) => string,
): () => Promise<void> {
  const probe = (): Promise<unknown> => source.query(`select 1 from ${table} where 1 = 0`);
  return onceItWorks(async () => {
    const { family } = await source.ready();
    await probe().catch(async (error: Partial<SqlError>) => {
      if (error.sqlState === undefined) throw error;
      // Oracle knows "if not exists" only from version 23 on.
      const create = family === "oracle" ? "create table" : "create table if not exists";
      // Another container may be making it at the same moment.
      await source
        .query(`${create} ${table} (${columns(family)})`)
        .catch((refusal: unknown) => probe().catch(() => Promise.reject(refusal)));
    });
  });
}

/** Ends a query that is to give at most so many rows. */
export function firstRows(family: string, count: number): string {
  return family === "oracle" ? `fetch first ${count} rows only` : `limit ${count}`;
}
