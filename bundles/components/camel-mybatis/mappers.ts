// The statements, fragments and result maps of all mapper files, by their names.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { attribute, invalid, required, unsupported } from "./elements.ts";
import type { Settings } from "./settings.ts";

/** What a mapper needs of the configuration that names it. */
interface Configuration {
  readonly mappers: Mappers;
  readonly settings: Settings;
  warn(element: XmlElement, what: string, reason: string): void;
}

export type Kind = "statement" | "sql" | "resultMap";

export interface Definition {
  readonly element: XmlElement;
  readonly mapper: Mapper;
}

const KINDS = new Map<string, Kind>([
  ...["select", "insert", "update", "delete"].map((name) => [name, "statement"] as const),
  ["sql", "sql"],
  ["resultMap", "resultMap"],
]);
const WORDS = { statement: "statement", sql: "fragment", resultMap: "result map" };

export class Mappers {
  readonly #definitions: Record<Kind, Map<string, Definition>> = {
    statement: new Map(),
    sql: new Map(),
    resultMap: new Map(),
  };

  add(root: XmlElement, configuration: Configuration): void {
    if (root.name !== "mapper") throw invalid(root, `A mapper file holds a <mapper>, not a <${root.name}>.`);
    const mapper = new Mapper(required(root, "namespace"), configuration);
    for (const element of root.children) {
      const kind = KINDS.get(element.name);
      if (element.name.startsWith("cache")) configuration.warn(element, "<cache>", "every query asks the database");
      if (!kind) continue;
      if (attribute(element, "databaseId") !== undefined)
        throw unsupported(element, '"databaseId"', "Keep the statement for your database, and remove the others.");
      const name = `${mapper.namespace}.${required(element, "id")}`;
      if (this.#definitions[kind].has(name)) throw invalid(element, `There is a second ${WORDS[kind]} "${name}".`);
      this.#definitions[kind].set(name, { element, mapper });
    }
  }

  /** By its full name, or by its id if no other namespace has that. `refuse` makes the error. */
  find(kind: Kind, name: string, refuse: (message: string, hint?: string) => Error): Definition {
    const definitions = this.#definitions[kind];
    const names = [...definitions.keys()];
    const candidates = definitions.has(name) ? [name] : names.filter((full) => full.split(".").at(-1) === name);
    if (candidates.length > 1)
      throw refuse(`Several mappers have a ${WORDS[kind]} "${name}".`, `Write ${candidates.join(" or ")}.`);
    if (candidates.length === 1) return definitions.get(candidates[0]!)!;
    const ids = names.map((full) => full.split(".").at(-1)!);
    throw refuse(`No mapper has a ${WORDS[kind]} "${name}".`, didYouMean(name, [...names, ...ids]));
  }
}

export class Mapper {
  readonly namespace: string;
  readonly configuration: Configuration;

  constructor(namespace: string, configuration: Configuration) {
    this.namespace = namespace;
    this.configuration = configuration;
  }

  /** What `element` refers to. A name without a dot is one of this mapper's. */
  find(kind: Kind, name: string, element: XmlElement): Definition {
    const full = name.includes(".") ? name : `${this.namespace}.${name}`;
    return this.configuration.mappers.find(kind, full, (message, hint) => invalid(element, message, hint));
  }
}
