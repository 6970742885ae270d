import { fault } from "./faults.ts";

/** A JSON object of a request, read field by field with each one's type checked. */
export class Input {
  readonly #fields: Readonly<Record<string, unknown>>;

  constructor(value: unknown, subject: string) {
    if (typeof value !== "object" || value === null || Array.isArray(value))
      throw fault("InvalidParameterValue", `${subject} must be a JSON object.`);
    this.#fields = value as Record<string, unknown>;
  }

  get names(): string[] {
    return Object.keys(this.#fields);
  }

  text(name: string): string | undefined {
    return this.#field(name, "text", (value) => typeof value === "string");
  }

  required(name: string): string {
    const value = this.text(name);
    if (!value) throw fault("MissingParameter", `The request must contain the parameter ${name}.`);
    return value;
  }

  whole(name: string, least: number, most: number): number | undefined {
    return this.#field(
      name,
      `a whole number from ${least} to ${most}`,
      (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
    );
  }

  texts(name: string): string[] {
    return (
      this.#field(
        name,
        "a list of texts",
        (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
      ) ?? []
    );
  }

  object(name: string): Input {
    return new Input(this.#field(name, "", () => true) ?? {}, name);
  }

  objects(name: string): Input[] {
    return (this.#field<unknown[]>(name, "a list", Array.isArray) ?? []).map(
      (item) => new Input(item, `Each of ${name}`),
    );
  }

  textMap(name: string): Record<string, string> {
    const map = this.object(name);
    return Object.fromEntries(map.names.map((key) => [key, map.text(key) ?? ""]));
  }

  #field<T>(name: string, kind: string, fits: (value: unknown) => boolean): T | undefined {
    const value = Object.hasOwn(this.#fields, name) ? this.#fields[name] : undefined;
    if (value === undefined || value === null) return undefined;
    if (!fits(value)) throw fault("InvalidParameterValue", `${name} must be ${kind}.`);
    return value as T;
  }
}
