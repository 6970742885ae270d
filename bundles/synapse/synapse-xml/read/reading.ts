import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { isProblem, Problem, type Need, type Options, type PrepareContext, type Values } from "caravanserai";
import { didYouMean, readOptions, type XmlElement } from "caravanserai/internal";
import { decodeText } from "caravanserai/camel-core";
import type { Modules } from "caravanserai/camel-dsl";
import type { Step } from "caravanserai/routes";
import { directory, keyOf, type Definition, type Kind, type Reference } from "../directory.ts";
import { Naming } from "../jms/naming.ts";

/** Notes for people, and switches for Synapse's own tracing and statistics, which every route has here. */
const REMARKS = new Set(["description", "trace", "statistics"]);

/** Editors leave unused attributes empty. Only in these does empty text mean something. */
const MAY_BE_EMPTY = new Set(["value", "defaultValue", "regex", "separator", "action", "soapAction"]);

export function invalid(element: XmlElement, message: string, hint?: string): Problem {
  return new Problem("SYNAPSE_INVALID", { at: element.at, message, hint });
}

export function unsupported(element: XmlElement, hint?: string, what = `<${element.name}>`): Problem {
  return new Problem("SYNAPSE_UNSUPPORTED", { at: element.at, message: `${what} is not supported.`, hint });
}

export function attribute(element: XmlElement, name: string): string | undefined {
  return element.attributes.get(name)?.value;
}

export function attributesOf<O extends Options>(element: XmlElement, options: O): Values<O> {
  const written = [...element.attributes.values()].filter(
    ({ name, namespace, value }) => namespace === "" && !REMARKS.has(name) && (value !== "" || MAY_BE_EMPTY.has(name)),
  );
  return readOptions(
    options,
    written.map(({ name, value }) => [name, value] as const),
    { subject: `<${element.name}>`, at: element.at },
  );
}

export function significantChildren(element: XmlElement): XmlElement[] {
  return element.children.filter(({ name }) => name !== "description");
}

/** Its children by name. Any other child is refused. */
export function childrenOf<const N extends string>(
  element: XmlElement,
  ...names: readonly N[]
): Record<N, XmlElement[]> {
  const found = Object.fromEntries(names.map((name) => [name, [] as XmlElement[]])) as Record<N, XmlElement[]>;
  for (const child of significantChildren(element)) {
    if (!names.includes(child.name as N))
      throw unsupported(child, didYouMean(child.name, names), `<${child.name}> inside <${element.name}>`);
    found[child.name as N].push(child);
  }
  return found;
}

/** The one child, where there may be no second. */
export function single(children: readonly XmlElement[]): XmlElement | undefined {
  if (children[1]) throw invalid(children[1], `There can be only one <${children[1].name}> here.`);
  return children[0];
}

export function required(parent: XmlElement, name: string, children: readonly XmlElement[]): XmlElement {
  const child = single(children);
  if (!child) throw invalid(parent, `<${parent.name}> needs a <${name}>.`);
  return child;
}

export interface Resource {
  readonly text: string;
  readonly path?: string;
}

/** A mediator that calls `following` takes over the mediators behind it, to run them for another message than its own. */
export type MediatorReader = (element: XmlElement, reading: Reading, following: () => Step[]) => Step;

/** The reading of one bundle's Synapse files: what they define, and what they need from elsewhere. */
export class Reading {
  readonly ctx: PrepareContext;
  readonly modules: Modules;
  readonly defines = new Map<string, Definition>();
  readonly wants = new Map<string, Reference>();
  readonly needs: Record<string, Need> = {};
  /** Asked under `serai check`, once all files are read. */
  readonly lateChecks: (() => Problem | undefined)[] = [];
  /** Where a `<registry>` keeps its resources. */
  registryRoot: string | undefined;
  readonly #readers: ReadonlyMap<string, MediatorReader>;
  readonly #borrowed: { kind: Kind; name: string; found: Definition | undefined }[] = [];
  readonly #stepNames = new Map<string, number>();
  #naming: Naming | undefined;

  constructor(ctx: PrepareContext, modules: Modules, readers: ReadonlyMap<string, MediatorReader>) {
    this.ctx = ctx;
    this.modules = modules;
    this.#readers = readers;
  }

  get naming(): Naming {
    this.#naming ??= new Naming(this.ctx.home, this.ctx.bundle.root);
    return this.#naming;
  }

  get usesNaming(): boolean {
    return this.#naming !== undefined;
  }

  /** Whether a naming file or a definition of another bundle has changed since it was read. */
  get outdated(): boolean {
    return (
      this.#naming?.outdated === true ||
      this.#borrowed.some(({ kind, name, found }) => directory.find(kind, name, this.ctx.bundle.id) !== found)
    );
  }

  /** Reports what `read` throws and goes on, so that one pass finds every problem. */
  guard<T>(element: XmlElement, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.ctx.report(error.at ? error : Object.assign(error, { at: element.at }));
      return undefined;
    }
  }

  warn(element: XmlElement, message: string, code = "OPTION_IGNORED", hint?: string): void {
    this.ctx.report(new Problem(code, { at: element.at, severity: "warning", message, hint }));
  }

  /** Warns of an attribute that was written and changes nothing. */
  ignore(element: XmlElement, name: string, reason: string): void {
    if (attribute(element, name)) this.warn(element, `"${name}" has no effect: ${reason}.`);
  }

  mediators(elements: readonly XmlElement[]): Step[] {
    const left = [...elements];
    const following = (): Step[] => this.mediators(left.splice(0));
    const steps: Step[] = [];
    while (left.length > 0) {
      const element = left.shift()!;
      const step = this.guard(element, () => this.#readerOf(element)(element, this, following));
      if (step) steps.push(step);
    }
    return steps;
  }

  #readerOf(element: XmlElement): MediatorReader {
    const read = this.#readers.get(element.name);
    if (read) return read;
    const hint =
      didYouMean(element.name, this.#readers.keys()) ??
      'Write the step in TypeScript, and call it with <class name="…"/>.';
    throw unsupported(element, hint, `The mediator <${element.name}>`);
  }

  /** An id for a step that stores state. It stays the same while steps of other names come and go. */
  stepId(name: string): string {
    const count = (this.#stepNames.get(name) ?? 0) + 1;
    this.#stepNames.set(name, count);
    return count === 1 ? name : `${name} (${count})`;
  }

  want(kind: Kind, name: string, { at }: XmlElement): void {
    const key = keyOf(kind, name);
    if (!this.defines.has(key) && !this.wants.has(key)) this.wants.set(key, { kind, name, at });
  }

  /** A definition of this bundle or another. When it is missing the bundle waits, and is read again once it is there. */
  lookUp(kind: Kind, name: string, element: XmlElement): Definition | undefined {
    this.want(kind, name, element);
    const own = this.defines.get(keyOf(kind, name));
    if (own) return own;
    const found = directory.find(kind, name, this.ctx.bundle.id);
    this.#borrowed.push({ kind, name, found });
    return found;
  }

  /** The path of a `file:` address or a registry key: in the bundle, else below the home. */
  findFile(written: string): string | undefined {
    const path = written.replace(/^(file:(\/\/)?|(conf|gov):\/*)/, "");
    const folders = [this.ctx.bundle.root, this.ctx.home.base];
    const roots = [
      ...folders,
      ...(this.registryRoot ? folders.map((folder) => resolve(folder, this.registryRoot!)) : []),
    ];
    const candidates = roots.flatMap((root) => [resolve(root, path), join(root, "resources", path)]);
    return candidates.find((candidate) => existsSync(candidate) && statSync(candidate).isFile());
  }

  /** A local entry, or a file of that name. The content can be asked for once the bundle starts. */
  resource(key: string, element: XmlElement): () => Resource {
    const path = this.defines.has(keyOf("localEntry", key)) ? undefined : this.findFile(key);
    if (path) return () => ({ text: readDocument(path), path });
    this.want("localEntry", key, element);
    return () => ({ text: String(directory.find("localEntry", key)?.value ?? "") });
  }
}

export function readDocument(path: string): string {
  const bytes = readFileSync(path);
  return decodeText(bytes);
}
