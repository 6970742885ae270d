// The user's own JAX-RS providers, each known by its methods.
import { Problem } from "caravanserai";
import { methodOf, type Method, type Own } from "../own.ts";

export interface Providers {
  /** `filter(exchange)`, for each request. */
  readonly filters: readonly Method[];
  /** `toResponse(error, exchange)`, for each failure. */
  readonly mappers: readonly Method[];
  /** `readFrom(bytes, contentType)`. */
  readonly readers: readonly Method[];
  /** `writeTo(value, contentType)`. */
  readonly writers: readonly Method[];
}

const METHODS = ["filter", "toResponse", "readFrom", "writeTo"];

export function providersOf(own: readonly Own[]): Providers {
  const idle = own.find((provider) => !METHODS.some((name) => methodOf(provider, name)));
  if (idle)
    throw new Problem("DEFINITION_INVALID", {
      message: `The provider ${idle.name} has none of the methods ${METHODS.join(", ")}.`,
      hint: "docs/cxf.md says what each is given.",
    });
  const all = (name: string): Method[] => own.flatMap((provider) => methodOf(provider, name) ?? []);
  return { filters: all("filter"), mappers: all("toResponse"), readers: all("readFrom"), writers: all("writeTo") };
}

/** What the first of these methods gives that gives anything. */
export async function firstAnswer(methods: readonly Method[], ...values: unknown[]): Promise<unknown> {
  for (const method of methods) {
    const answer = await method(...values);
    if (answer !== undefined) return answer;
  }
  return undefined;
}
