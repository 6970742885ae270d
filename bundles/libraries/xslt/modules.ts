// Follows imports and includes, and gives the top-level elements of all files with their import precedence.
import { isProblem } from "caravanserai";
import { messageOf, parseXml, type Resolver, type Source, type XmlElement } from "caravanserai/internal";
import { attributeOf, checkAttributes, invalid, isBlank, isKnown, isXsl, unknownElement, XSL } from "./elements.ts";
import { withoutEntities } from "./entities.ts";

/** One file of a stylesheet. */
export interface Module extends Source {
  readonly root: XmlElement;
  readonly version: number;
}

export interface Declaration {
  readonly element: XmlElement;
  readonly module: Module;
  /** Higher wins. */
  readonly precedence: number;
  /** What its stylesheet imports has precedences from this one up to its own. */
  readonly lowestImported: number;
}

type Member = Pick<Declaration, "element" | "module">;

/** A literal result element with `xsl:version` is the content of the one template. */
function fullForm(root: XmlElement, version: string): XmlElement {
  const wrap = (name: string, attribute: string, value: string, child: XmlElement): XmlElement => ({
    ...root,
    name,
    namespace: XSL,
    attributes: new Map([[attribute, { name: attribute, prefix: "", namespace: "", value }]]),
    children: [child],
    content: [child],
    text: "",
  });
  return wrap("stylesheet", "version", version, wrap("template", "match", "/", root));
}

function parseModule({ file, text: written }: Source): Module {
  let text: string;
  try {
    text = withoutEntities(written);
  } catch (error) {
    throw invalid({ at: { file } }, `The stylesheet cannot be read: ${messageOf(error)}.`);
  }
  const parsed = parseXml(text, file);
  const simplified = attributeOf(parsed, "version", XSL);
  const root = parsed.namespace !== XSL && simplified !== undefined ? fullForm(parsed, simplified) : parsed;
  if (!isXsl(root, "stylesheet") && !isXsl(root, "transform"))
    throw invalid(root, `"${root.name}" is not the root of a stylesheet.`, `That is xsl:stylesheet, of ${XSL}.`);
  checkAttributes(root);
  if (!isBlank(root.text)) throw invalid(root, "Text stands outside the stylesheet's templates.");
  return { file, text, root, version: Number(attributeOf(root, "version")) };
}

/** In rising precedence, and within one precedence in the order written. The last module is the principal one. */
export function readModules(principal: Source, resolve: Resolver): { declarations: Declaration[]; root: Module } {
  const declarations: Declaration[] = [];
  let nextPrecedence = 0;

  function open(element: XmlElement, from: Module, above: readonly string[]): Module {
    const href = attributeOf(element, "href")!;
    let source: Source;
    try {
      source = resolve(href, from.file);
    } catch (error) {
      if (isProblem(error)) throw error;
      throw invalid(element, `"${href}" cannot be read: ${messageOf(error)}.`);
    }
    if (above.includes(source.file)) throw invalid(element, `"${href}" imports or includes itself.`);
    return parseModule(source);
  }

  function membersOf(module: Module, outer: readonly string[]): Member[] {
    const above = [...outer, module.file];
    return module.root.children.flatMap((element): Member[] => {
      // Elements of other namespaces are data, which `document('')` reads.
      if (element.namespace !== XSL) return [];
      if (!isKnown(element)) throw unknownElement(element);
      checkAttributes(element);
      if (element.name === "include") return membersOf(open(element, module, above), above);
      if (element.name !== "import") return [{ element, module }];
      declare(open(element, module, above), above);
      return [];
    });
  }

  function declare(module: Module, above: readonly string[]): void {
    const lowestImported = nextPrecedence;
    const members = membersOf(module, above);
    const precedence = nextPrecedence++;
    for (const member of members) declarations.push({ ...member, precedence, lowestImported });
  }

  const root = parseModule(principal);
  declare(root, []);
  return { declarations, root };
}
