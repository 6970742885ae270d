import { readFileSync } from "node:fs";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { FieldError } from "caravanserai/camel-core";
import type { ErrorDetail, XmlDocument } from "libxml2-wasm";

export interface Xsd {
  /** Empty when the text is well-formed and valid. */
  check(xml: string): FieldError[];
  dispose(): void;
}

const detailsOf = (error: unknown): ErrorDetail[] | undefined =>
  (error as { details?: ErrorDetail[] }).details?.filter(({ level }) => level > 1);

/** A schema in memory, with those that it includes and imports, by their locations. */
export interface SchemaSet {
  readonly text: string;
  readonly others: Readonly<Record<string, Uint8Array>>;
}

/** XSD 1.0, by libxml2. A schema in a file may include and import other local files. */
export async function compileXsd(source: string | SchemaSet | { readonly path: string }): Promise<Xsd> {
  const libxml = await import("libxml2-wasm");
  const { xmlRegisterFsInputProviders } = await import("libxml2-wasm/lib/nodejs.mjs");
  const { XML_PARSE_NO_XXE, XML_PARSE_NONET, XML_PARSE_BIG_LINES } = libxml.ParseOption;
  const option = XML_PARSE_NO_XXE | XML_PARSE_NONET | XML_PARSE_BIG_LINES;
  const path = typeof source === "object" && "path" in source ? source.path : undefined;
  let schema: XmlDocument | undefined;
  try {
    // libxml2 can open files only while a schema is compiled, and so never on behalf of a message.
    if (path !== undefined) xmlRegisterFsInputProviders();
    if (typeof source === "string") schema = libxml.XmlDocument.fromString(source, { option });
    else if ("path" in source) schema = libxml.XmlDocument.fromBuffer(readFileSync(source.path), { option, url: path });
    else {
      libxml.xmlRegisterInputProvider(new libxml.XmlBufferInputProvider({ ...source.others }));
      schema = libxml.XmlDocument.fromString(source.text, { option });
    }
    const validator = libxml.XsdValidator.fromDoc(schema);
    return {
      check(xml) {
        let document: XmlDocument | undefined;
        try {
          document = libxml.XmlDocument.fromString(xml.trimStart(), { option, encoding: "utf-8" });
          validator.validate(document);
          return [];
        } catch (error) {
          const fields = detailsOf(error)?.map(({ xpath = "", line, message }) => ({
            path: xpath,
            message: `(line ${line}) ${message.trim()}`,
          }));
          return fields?.length ? fields : [{ path: "", message: `cannot be validated: ${messageOf(error).trim()}` }];
        } finally {
          document?.dispose();
        }
      },
      dispose() {
        validator.dispose();
        schema?.dispose();
      },
    };
  } catch (error) {
    schema?.dispose();
    const [first] = detailsOf(error) ?? [];
    const at = path === undefined ? undefined : { file: first?.file || path, line: first?.line || undefined };
    throw new Problem("SCHEMA_INVALID", {
      at,
      message: `The XML Schema cannot be used: ${(first?.message ?? messageOf(error)).trim()}`,
    });
  } finally {
    libxml.xmlCleanupInputProvider();
  }
}
