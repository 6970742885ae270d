import { isProblem } from "caravanserai";
import type { Resolver, Source } from "caravanserai/internal";
import { XmlNode, parseDocument, type XPathValue } from "caravanserai/xml";
import { INSTRUCTION_NAMES } from "./content.ts";
import { compileDeclarations } from "./declarations.ts";
import { failed } from "./elements.ts";
import { readModules } from "./modules.ts";
import { methodOf, readOutput, type Method } from "./output.ts";
import { Program } from "./program.ts";
import { copyNode } from "./result.ts";
import type { Run } from "./runtime.ts";
import { Writer } from "./writer.ts";

export interface StylesheetSettings {
  /** Without it, the stylesheet can import and open nothing. */
  readonly resolve?: Resolver;
  /**
   * For stylesheets that were written for Saxon. In one that says version 2.0 or later, `xsl:value-of` and `{…}` then
   * print all selected nodes, and not the first.
   */
  readonly joinsItems?: boolean;
}

export interface TransformSettings {
  /** Asked once for each top-level `xsl:param` that is used. Undefined leaves its default. */
  parameter?(name: string): XPathValue | undefined;
  /** Gets the text of each `xsl:message`. */
  message?(text: string): void;
  /** The caller will ask for the text, so a long result need not be kept as a tree. */
  readonly forText?: boolean;
}

export interface Transformed {
  readonly method: Method;
  /** The charset that the text declares. */
  readonly encoding: string;
  /** As `xsl:output` asks. */
  text(): string;
  /** The result as a document of the caller's own. Throws `XML_MALFORMED` if it is not one element. */
  document(): XmlNode;
}

export interface Stylesheet {
  /** What the principal file says that it is. */
  readonly version: number;
  /** Leaves the source unchanged. An element is read as the root of a document. Throws `XSLT_FAILED`. */
  transform(source: XmlNode, settings?: TransformSettings): Transformed;
}

const NO_FILES: Resolver = () => {
  throw new Error("this stylesheet has no folder");
};

function asDocument(source: XmlNode): XmlNode {
  if (source.kind === "document") return source;
  const document = new XmlNode("document");
  copyNode(document, source);
  return document;
}

function newRun(source: XmlNode, settings: TransformSettings, writeAhead: Run["writeAhead"]): Run {
  const made = new Map<unknown, unknown>();
  return {
    source,
    writeAhead,
    parameter: (name) => settings.parameter?.(name),
    message: (text) => settings.message?.(text),
    once<T>(key: unknown, make: () => T): T {
      if (!made.has(key)) made.set(key, make());
      return made.get(key) as T;
    },
  };
}

function hasUnescaped(node: XmlNode): boolean {
  if (node.bareText !== undefined) return false;
  return node.kind === "text" ? node.name !== "" : node.children.some(hasUnescaped);
}

/** Throws `XSLT_INVALID`, `XPATH_INVALID` or `XML_MALFORMED`, with the place. */
export function compileStylesheet(principal: Source, settings: StylesheetSettings = {}): Stylesheet {
  const { resolve = NO_FILES, joinsItems = false } = settings;
  const { declarations, root } = readModules(principal, resolve);
  const program = new Program(INSTRUCTION_NAMES, resolve, joinsItems);
  compileDeclarations(declarations, program);
  const output = readOutput(declarations);
  const writers = { xml: new Writer(output, false), html: new Writer(output, true) };
  const unnamedMode = program.mode("");

  function withinStack<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (isProblem(error) && error.code === "XPATH_INVALID") throw failed(error.at, error.message, error.hint);
      if (!(error instanceof RangeError) || !error.message.includes("call stack")) throw error;
      const hint =
        "Check what ends their recursion. An xsl:call-template that comes last in its template takes no room.";
      throw failed({ file: principal.file }, "Templates are nested too deep.", hint);
    }
  }

  return {
    version: root.version,
    transform(source, given = {}) {
      const result = new XmlNode("document");
      const run = newRun(program.stripped(asDocument(source)), given, (out) => {
        if (!given.forText || out === result || out.root !== result) return;
        const method = methodOf(output, result);
        if (method !== "text") writers[method].writeAhead(out);
      });
      withinStack(() => unnamedMode.applyToAll([run.source], run, undefined, result));
      const method = methodOf(output, result);
      return {
        method,
        encoding: writers.xml.encoding,
        text: () => withinStack(() => (method === "text" ? result.text : writers[method].write(result))),
        document() {
          const isOneElement = result.children.length === 1 && result.children[0]!.kind === "element";
          if (isOneElement && !hasUnescaped(result)) return result;
          const written = method === "text" ? result.text : writers.xml.write(result);
          return parseDocument(written, `the result of ${principal.file}`);
        },
      };
    },
  };
}
