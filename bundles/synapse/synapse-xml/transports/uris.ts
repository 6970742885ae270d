import { encodeOption } from "caravanserai/camel-core";

export type UriOptions = Readonly<Record<string, string | number | boolean | undefined>>;

/** An endpoint of one of the engine's components. */
export function withOptions(uri: string, options: UriOptions): string {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const query = given.map(([name, value]) => `${name}=${encodeOption(String(value))}`).join("&");
  return query === "" ? uri : `${uri}${uri.includes("?") ? "&" : "?"}${query}`;
}

/** A source's parameters. It keeps track of which have been asked for, so that the others can be warned of. */
export class Parameters {
  readonly #values: Readonly<Record<string, string>>;
  readonly #read = new Set<string>();

  constructor(values: Readonly<Record<string, string>>) {
    this.#values = values;
  }

  /** Empty text counts as absent, since editors leave it so. */
  get(name: string): string | undefined {
    this.#read.add(name);
    return (Object.hasOwn(this.#values, name) && this.#values[name]) || undefined;
  }

  isSet(name: string): boolean {
    return this.get(name)?.toLowerCase() === "true";
  }

  /** Those that have not been asked for. */
  get rest(): Record<string, string> {
    return Object.fromEntries(
      Object.entries(this.#values).filter(([name, value]) => !this.#read.has(name) && value !== ""),
    );
  }
}
