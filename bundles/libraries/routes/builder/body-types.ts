// How the type of the body changes from step to step.
import type { BodyKeepingScheme } from "./described.ts";

export type Widened<Value> = Value extends string
  ? string
  : Value extends number
    ? number
    : Value extends boolean
      ? boolean
      : Value;

export interface Conversions {
  String: string;
  "byte[]": Buffer;
  Integer: number;
  Long: number;
  Double: number;
  Boolean: boolean;
}

type Rows<Options> = Options extends { useMaps: true } | { useOrderedMaps: true } ? Record<string, string> : string[];

export type Unmarshalled<Name, Options> = Name extends "csv" | "xlsx"
  ? Options extends { lazyLoad: true }
    ? AsyncIterable<Rows<Options>>
    : Rows<Options>[]
  : unknown;

export type MethodOf<Bean> = {
  [Key in keyof Bean]: Bean[Key] extends (...values: never[]) => unknown ? Key : never;
}[keyof Bean] &
  string;

/** A method that returns nothing leaves the body as it is. */
export type Returned<Method, Body> = Method extends (...values: never[]) => infer Result
  ? undefined extends Awaited<Result>
    ? Body | Exclude<Awaited<Result>, void>
    : Awaited<Result>
  : unknown;

export type AfterSending<Uri, Body> = Uri extends `${BodyKeepingScheme}:${string}` ? Body : unknown;

/**
 * A block that `end()` will close. `Entry` is the body that each of its branches starts with, and `Others` what the
 * body may be afterwards besides what its last step leaves. After an `apart` block it is `Others` alone.
 */
export interface Block<
  Kind extends "choice" | "otherwise" | "doTry" | "breaker" | "plain" | "apart",
  Entry,
  Others,
  Outer,
> {
  readonly kind: Kind;
  readonly entry: Entry;
  readonly others: Others;
  readonly outer: Outer;
}

export type Choosing<Entry, Others, Outer> = Block<"choice", Entry, Others, Outer>;

export type Straight<Others, Outer> = Block<"plain", never, Others, Outer>;

export type Apart<After, Outer> = Block<"apart", never, After, Outer>;

export type Part<Whole> = unknown extends Whole
  ? unknown
  : Whole extends string
    ? string
    : Whole extends Iterable<infer Item> | AsyncIterable<infer Item>
      ? Item
      : unknown;
