import type { DataSource, SqlError } from "caravanserai/jdbc";

/** Makes a table once, and again after a failure. An account that may not create tables can use one that is there. */
export function tableMaker(source: DataSource, table: string, columns: (family: string) => string): () => Promise<void> {
  let made: Promise<void> | undefined;
  const probe = (): Promise<unknown> => source.query(`select 1 from ${table} where 1 = 0`);
  async function make(): Promise<void> {
    const { family } = await source.ready();
    await probe().catch(async (error: Partial<SqlError>) => {
      if (error.sqlState === undefined) throw error;
      // Another container may be making it at the same moment.
      await source.query(`create table if not exists ${table} (${columns(family)})`).catch((refusal: unknown) => probe().catch(() => Promise.reject(refusal)));
    });
  }
  return () => (made ??= make().catch((error: unknown) => {
    made = undefined;
    throw error;
  }));
}
