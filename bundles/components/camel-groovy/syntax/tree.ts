// What a script is made of. Every `at` is an offset in its text.

/** What is not Groovy, or is Groovy that cannot run here. */
export class Refusal extends Error {
  readonly at: number;

  constructor(message: string, at: number) {
    super(message);
    this.at = at;
  }
}

export function unsupported(subject: string, at: number): Refusal {
  return new Refusal(`${subject} is not supported`, at);
}

export interface TypeName {
  /** As written, without type arguments: `List`, `java.util.Date`, `byte[]`. */
  readonly name: string;
  readonly at: number;
}

export interface Parameter {
  readonly name: string;
  readonly type?: TypeName | undefined;
  readonly fallback?: Expression | undefined;
}

export interface MapEntry {
  /** Absent for `*:other`. */
  readonly key: Expression | undefined;
  readonly value: Expression;
}

export type Access = "." | "?." | "*.";

interface Expressions {
  literal: { value: string | boolean | null };
  number: { digits: string };
  template: { parts: readonly (string | Expression)[] };
  name: { name: string };
  list: { items: readonly Expression[] };
  map: { entries: readonly MapEntry[] };
  spread: { value: Expression };
  range: { from: Expression; to: Expression; isExclusive: boolean };
  /** Without `parameters` it has `it`. */
  closure: { parameters: readonly Parameter[] | undefined; body: readonly Statement[] };
  unary: { operator: string; value: Expression };
  step: { operator: string; target: Expression; isPrefix: boolean };
  binary: { operator: string; left: Expression; right: Expression };
  choice: { test: Expression; whenTrue: Expression; whenFalse: Expression };
  /** `operator` is empty for a plain `=`. */
  assignment: { operator: string; target: Expression; value: Expression };
  conversion: { operator: "as" | "cast" | "instanceof"; value: Expression; type: TypeName };
  property: { target: Expression; access: Access; name: string | Expression };
  index: { target: Expression; isSafe: boolean; index: Expression };
  call: { target: Expression | undefined; access: Access; name: string; values: readonly Expression[] };
  new: { type: TypeName; values: readonly Expression[] };
}

export interface Case {
  /** Absent for `default`. */
  readonly test: Expression | undefined;
  readonly body: readonly Statement[];
}

export interface Catch {
  readonly types: readonly TypeName[];
  readonly name: string;
  readonly body: Statement;
}

interface Statements {
  expression: { value: Expression };
  declaration: { variables: readonly Parameter[] };
  unpacking: { variables: readonly Parameter[]; value: Expression };
  block: { body: readonly Statement[] };
  if: { test: Expression; whenTrue: Statement; whenFalse: Statement | undefined };
  loop: {
    start?: Statement | undefined;
    test: Expression | undefined;
    steps: readonly Expression[];
    body: Statement;
    testsFirst: boolean;
  };
  each: { variable: Parameter; items: Expression; body: Statement };
  switch: { value: Expression; cases: readonly Case[] };
  try: { body: Statement; catches: readonly Catch[]; last: Statement | undefined };
  throw: { value: Expression };
  assert: { test: Expression; message: Expression | undefined; written: string };
  return: { value: Expression | undefined };
  jump: { word: "break" | "continue" };
}

type Variants<Table> = {
  [Kind in keyof Table]: Readonly<Table[Kind]> & { readonly kind: Kind; readonly at: number };
};

export type Expression<Kind extends keyof Expressions = keyof Expressions> = Variants<Expressions>[Kind];
export type Statement<Kind extends keyof Statements = keyof Statements> = Variants<Statements>[Kind];

export interface Method {
  readonly name: string;
  readonly at: number;
  readonly result: TypeName | undefined;
  readonly parameters: readonly Parameter[];
  readonly body: readonly Statement[];
}

export interface Import {
  /** A class, a static member, or either's holder followed by `.*`. */
  readonly name: string;
  readonly alias: string;
  readonly isStatic: boolean;
  readonly at: number;
}

export interface Script {
  readonly imports: readonly Import[];
  readonly methods: readonly Method[];
  readonly body: readonly Statement[];
  /** The names that are assigned to after their declaration, or without one. */
  readonly assigned: ReadonlySet<string>;
}
