import type { FieldError } from "caravanserai/values";
import { andThen, awaitable } from "../runtime/flow.ts";
import { routeInvalid } from "./problems.ts";
import type { Awaitable } from "./site.ts";

interface StandardResult {
  readonly value?: unknown;
  readonly issues?: readonly {
    readonly message: string;
    readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
  }[];
}

export interface SchemaVerdict {
  readonly isValid: boolean;
  /** What the schema has made of a valid value. */
  readonly value: unknown;
  readonly fields: readonly FieldError[];
}

/** Throws at once for what is no Standard Schema. */
export function standardSchemaCheck(schema: unknown): (value: unknown) => Awaitable<SchemaVerdict> {
  const standard = (schema as { "~standard"?: { validate(value: unknown): unknown } })["~standard"];
  if (!standard) throw routeInvalid("validate takes a predicate or a Standard Schema, such as one from zod.");
  return (given) =>
    andThen(awaitable(standard.validate(given)) as StandardResult, ({ value, issues }) => ({
      isValid: !issues,
      value,
      fields: (issues ?? []).map(({ message, path = [] }) => ({
        path: path.map((part) => String(typeof part === "object" ? part.key : part)).join("."),
        message,
      })),
    }));
}
