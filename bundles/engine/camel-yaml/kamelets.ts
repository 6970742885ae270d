// A Kamelet file is a Kubernetes resource around a route template. This brings it into the form of a `routeTemplate`.
import { Problem } from "caravanserai";
import type { Entry, Item, Table } from "./parse.ts";

function member(item: Item | undefined, key: string): Item | undefined {
  return item?.kind === "table" ? item.entries.find((entry) => entry.key === key)?.value : undefined;
}

function textOf(item: Item | undefined): string | undefined {
  return item?.kind === "scalar" ? item.text : undefined;
}

function table({ at }: Pick<Item, "at">, members: Readonly<Record<string, Item | string | undefined>>): Table {
  const entries = Object.entries(members).flatMap(([key, value]): Entry[] =>
    value === undefined
      ? []
      : [{ key, at, value: typeof value === "string" ? { kind: "scalar", text: value, at } : value }],
  );
  return { kind: "table", at, entries };
}

/** They are described by a JSON Schema, of which Camel reads the names, the defaults and which are required. */
function parametersOf(definition: Item | undefined): Item[] {
  const properties = member(definition, "properties");
  const required = member(definition, "required");
  const needed = required?.kind === "list" ? required.items.map(textOf) : [];
  return (properties?.kind === "table" ? properties.entries : []).map((entry) =>
    table(entry, {
      name: entry.key,
      defaultValue: textOf(member(entry.value, "default")),
      required: String(needed.includes(entry.key)),
    }),
  );
}

/** Any other document stays as it is. */
export function unwrapKamelet(document: Item): Item {
  const kind = member(document, "apiVersion") && textOf(member(document, "kind"));
  if (kind === undefined) return document;
  const { at } = document;
  if (kind !== "Kamelet") {
    const hint = "Write a route: from its source, to its steps and its sink.";
    throw new Problem("ELEMENT_UNSUPPORTED", { at, message: `A resource of the kind ${kind} is not supported.`, hint });
  }
  const spec = member(document, "spec");
  const id = textOf(member(member(document, "metadata"), "name"));
  const template = member(spec, "template") ?? member(spec, "flow");
  if (id === undefined || template?.kind !== "table")
    throw new Problem("DEFINITION_INVALID", { at, message: "A Kamelet needs metadata.name and spec.template." });
  const head = table(document, {
    id,
    parameters: { kind: "list", at, items: parametersOf(member(spec, "definition")) },
  });
  return table(document, {
    routeTemplate: { ...head, entries: [...template.entries.filter(({ key }) => key !== "id"), ...head.entries] },
  });
}
