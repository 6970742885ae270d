import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { FieldError, RunningSite } from "caravanserai/camel-core";
import { compileJsonSchema, compileXsd } from "caravanserai/camel-validator";
import { escapeAttribute, parseDocument } from "caravanserai/xml";
import type { Resource } from "../read/reading.ts";

export type SchemaChecker =
  | { readonly kind: "json"; check(value: unknown): readonly FieldError[] }
  | { readonly kind: "xml"; check(xml: string): readonly FieldError[] };

function inclusionOf(text: string, path: string): string {
  const namespace = parseDocument(text.trimStart()).elements[0]!.attribute("targetNamespace");
  const location = `schemaLocation="${escapeAttribute(pathToFileURL(path).pathname)}"`;
  return namespace ? `<import namespace="${escapeAttribute(namespace)}" ${location}/>` : `<include ${location}/>`;
}

/** Schemas refer to each other by location, so local entries are laid out as files while they are compiled. */
export async function schemaChecker(
  schemas: readonly Resource[],
  imports: ReadonlyMap<string, string>,
  site: RunningSite,
): Promise<SchemaChecker> {
  const folder = mkdtempSync(join(tmpdir(), "serai-schemas-"));
  const write = (name: string, text: string): string => {
    const local = [...imports.keys()].reduce(
      (changed, location) =>
        changed.replaceAll(`schemaLocation="${location}"`, `schemaLocation="${basename(location)}"`),
      text,
    );
    writeFileSync(join(folder, name), local);
    return join(folder, name);
  };
  try {
    for (const [location, text] of imports) write(basename(location), text);
    const paths = schemas.map(
      ({ text, path }, index) => (imports.size === 0 && path) || write(`schema-${index + 1}`, text),
    );
    if (schemas[0]!.text.trimStart().startsWith("{"))
      return { kind: "json", check: await compileJsonSchema(paths[0]!) };
    const all = (): string =>
      `<schema xmlns="http://www.w3.org/2001/XMLSchema">${schemas.map(({ text }, index) => inclusionOf(text, paths[index]!)).join("")}</schema>`;
    const xsd = await compileXsd({ path: paths.length === 1 ? paths[0]! : write("all-schemas", all()) });
    site.scope.own("schema", () => xsd.dispose());
    return { kind: "xml", check: (xml) => xsd.check(xml) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
