// JPQL as a tree. An `offset` is the place in the query's text.

export interface Path {
  readonly kind: "path";
  readonly names: readonly string[];
  readonly offset: number;
}

/** An operator, a function or a test, in lower case. `a not in (b)` is `not` of `in`. */
export interface Operation {
  readonly kind: "operation";
  readonly operator: string;
  readonly operands: readonly Expression[];
  readonly distinct?: boolean;
  readonly offset: number;
}

export type Expression =
  | Path
  | Operation
  | { readonly kind: "parameter"; readonly name: string }
  | { readonly kind: "text"; readonly value: string }
  | { readonly kind: "number"; readonly digits: string; readonly isFloat?: boolean }
  | { readonly kind: "boolean"; readonly value: boolean }
  | { readonly kind: "null" }
  | { readonly kind: "subquery"; readonly select: Select };

/** An entity by its name, or a relation of an earlier source. */
export interface Source {
  readonly path: Path;
  readonly alias: string | undefined;
  readonly join?: "join" | "left join" | undefined;
  readonly fetch?: boolean;
  readonly on?: Expression | undefined;
}

export interface Ordering {
  readonly expression: Expression;
  readonly direction: string;
  readonly nulls: "first" | "last" | undefined;
}

export interface Select {
  readonly kind: "select";
  readonly distinct: boolean;
  /** None where the query starts at `from`. */
  readonly items: readonly { readonly expression: Expression; readonly alias: string | undefined }[];
  readonly sources: readonly Source[];
  readonly where: Expression | undefined;
  readonly groupBy: readonly Expression[];
  readonly having: Expression | undefined;
  readonly orderBy: readonly Ordering[];
}

export interface Change {
  readonly kind: "update" | "delete";
  readonly source: Source;
  readonly assignments: readonly (readonly [Path, Expression])[];
  readonly where: Expression | undefined;
}

/** The fewest and the most arguments of each function. */
export const FUNCTIONS: ReadonlyMap<string, readonly [number, number]> = new Map([
  ..."count sum avg min max upper lower trim length abs sqrt size object year month day hour minute"
    .split(" ")
    .map((name): [string, [number, number]] => [name, [1, 1]]),
  ["mod", [2, 2]],
  ["nullif", [2, 2]],
  ["locate", [2, 2]],
  ["substring", [2, 3]],
  ["concat", [2, Infinity]],
  ["coalesce", [2, Infinity]],
]);
