// The parts of a template in the Velocity Template Language.
import type { Place } from "caravanserai";

export type Access =
  | { readonly type: "member"; readonly name: string; readonly args: readonly Value[] | undefined }
  | { readonly type: "index"; readonly index: Value };

export interface Reference {
  readonly type: "reference";
  readonly name: string;
  readonly path: readonly Access[];
  /** `$!name` prints nothing for null, where `$name` prints itself. */
  readonly isQuiet: boolean;
  /** The `b` of `${a|b}`. */
  readonly alternative: Value | undefined;
  readonly written: string;
  readonly at: Place;
}

export type Value =
  | Reference
  | { readonly type: "constant"; readonly value: unknown }
  | { readonly type: "interpolated"; readonly parts: readonly Part[] }
  | { readonly type: "list"; readonly items: readonly Value[] }
  | { readonly type: "map"; readonly entries: readonly (readonly [Value, Value])[] }
  | { readonly type: "range"; readonly from: Value; readonly to: Value }
  | { readonly type: "not"; readonly of: Value }
  | { readonly type: "binary"; readonly operator: string; readonly left: Value; readonly right: Value };

export interface Macro {
  readonly parameters: readonly { readonly name: string; readonly fallback: Value | undefined }[];
  readonly body: readonly Part[];
}

export interface Call {
  readonly type: "call";
  /** A macro, or `parse`, `include`, `break` or `stop`. */
  readonly name: string;
  readonly args: readonly Value[];
  readonly body: readonly Part[] | undefined;
  /** Printed when there is no such macro. */
  readonly written: string;
  readonly at: Place;
}

export type Part =
  | Call
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "print"; readonly reference: Reference; readonly backslashes: number }
  | { readonly type: "set"; readonly target: Reference; readonly value: Value }
  | { readonly type: "if"; readonly branches: readonly { readonly test: Value; readonly body: readonly Part[] }[] }
  | { readonly type: "define"; readonly name: string; readonly body: readonly Part[] }
  | {
      readonly type: "foreach";
      readonly name: string;
      readonly items: Value;
      readonly body: readonly Part[];
      readonly otherwise: readonly Part[];
    };

export interface Template {
  readonly parts: readonly Part[];
  readonly macros: ReadonlyMap<string, Macro>;
}
