// Which class a name in a script means.
import { simpleName } from "caravanserai/values";
import { CLASS_NAMES, isExceptionName, kindsOfClass, type ScriptClass } from "../runtime/classes.ts";
import { JavaClass, lineageOf } from "../runtime/kinds.ts";
import { Refusal, unsupported, type Import, type TypeName } from "../syntax/tree.ts";
import { JAVA_CLASSES } from "./java-names.ts";

const LIBRARY_PACKAGE =
  /^(?:javax?|jakarta|groovyx?|sun|jdk|io|ca\.uhn|net\.sf|software\.amazon|com\.(?:sun|google|fasterxml|amazonaws|ibm|jayway)|org\.(?:apache(?!\.camel\.example)|springframework|codehaus|w3c|xml|slf4j|json|joda|eclipse|keycloak|smooks|osgi|hl7|jsoup|dom4j|yaml|bouncycastle))\./;
/** Where older releases of Groovy had a class. */
const MOVED = new Map([["groovy.util.XmlSlurper", "groovy.xml.XmlSlurper"]]);

/** The class is the project's own, and has no TypeScript yet. */
export class OwnClassMissing extends Refusal {
  readonly className: string;

  constructor(className: string, at: number) {
    super(`the class ${className} has no TypeScript counterpart`, at);
    this.className = className;
  }
}

/** Modules are loaded asynchronously. The compiler's caller loads this one, and compiles again. */
export class ClassNotLoaded extends Error {
  readonly className: string;

  constructor(className: string) {
    super(className);
    this.className = className;
  }
}

export class ClassFinder {
  readonly #imports: readonly Import[];
  /** Undefined for a name that the bundle has no class for. */
  readonly #own: ReadonlyMap<string, unknown>;

  constructor(imports: readonly Import[], own: ReadonlyMap<string, unknown>) {
    this.#imports = imports;
    this.#own = own;
  }

  /** Whether the name is imported, or is one of those that are supported. */
  knows(name: string): boolean {
    return CLASS_NAMES.has(name) || this.#imports.some(({ alias, isStatic }) => alias === name && !isStatic);
  }

  /** The classes that a static import takes a member of this name from, each with the member's own name. */
  holdersOf(name: string): { readonly holder: TypeName; readonly member: string }[] {
    return this.#imports
      .filter(({ alias, isStatic }) => isStatic && (alias === name || alias === "*"))
      .map(({ name: full, alias, at }) => ({
        holder: { name: full.slice(0, full.lastIndexOf(".")), at },
        member: alias === "*" ? name : simpleName(full),
      }));
  }

  find({ name: written, at }: TypeName): ScriptClass {
    const imported = this.#imports.find(({ alias, isStatic }) => alias === written && !isStatic)?.name ?? written;
    const name = MOVED.get(imported) ?? imported;
    const known = CLASS_NAMES.get(simpleName(name));
    if (known !== undefined && (known === name || !name.includes("."))) return new JavaClass(known);
    const packages = this.#imports.filter(({ alias }) => alias === "*").map((each) => each.name.slice(0, -1));
    const candidates = name.includes(".") ? [name] : [name, ...packages.map((holder) => holder + name)];
    const own = candidates.map((candidate) => this.#ownClass(candidate)).find(Boolean);
    if (own) return own as ScriptClass;
    if (isExceptionName(name)) return new JavaClass(name);
    const isJavas = JAVA_CLASSES.has(name.split(".")[0]!) || /^[a-z]+$|\]$/.test(name);
    if (isJavas || candidates.some((candidate) => LIBRARY_PACKAGE.test(candidate)))
      throw unsupported(`the class ${name}`, at);
    throw new OwnClassMissing(name, at);
  }

  #ownClass(name: string): unknown {
    if (LIBRARY_PACKAGE.test(name) || !/(?:^|\.)[A-Z]\w*$/.test(name)) return undefined;
    if (!this.#own.has(name)) throw new ClassNotLoaded(name);
    return this.#own.get(name);
  }
}

/** The kind of a variable of this class, if all its objects have the same methods. */
export function kindOfClass(type: ScriptClass): string | undefined {
  if (!(type instanceof JavaClass)) return undefined;
  const name = simpleName(type.name);
  const [kind, other] = kindsOfClass(name);
  if (name === "Object" || name === "void" || other !== undefined || isExceptionName(name)) return undefined;
  return lineageOf(kind!).includes("Temporal") ? "Temporal" : kind;
}
