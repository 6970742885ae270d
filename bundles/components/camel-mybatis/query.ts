import type { Dialect, Queryable } from "caravanserai/jdbc";

export interface Session {
  readonly database: Queryable;
  readonly dialect: Dialect;
}

/** A statement, as a result map that names it sees it. */
export interface Query {
  readonly name: string;
  /** `depth` counts the queries for whose results this one runs. */
  select(session: Session, parameter: unknown, depth: number): Promise<unknown[]>;
}
