import { join, resolve } from "node:path";
import { isProblem, Problem, type Need, type PrepareContext } from "caravanserai";
import { didYouMean, parseXml, type XmlElement } from "caravanserai/internal";
import type { Modules } from "caravanserai/camel-dsl";
import type { RouteDefinition, Step } from "caravanserai/routes";
import { directory, keyOf, type Definition, type Kind, type Reference } from "../directory.ts";
import { Naming } from "../jms/naming.ts";
import { withSecrets } from "../vault/lookups.ts";
import { isFile, placesOf, readDocument } from "./documents.ts";
import { attribute, invalid, unreadIn, unsupported } from "./elements.ts";
import { connectorHint, leftOut } from "./left-out.ts";
import { noMeaning } from "./no-meaning.ts";
import { isRegistryKey } from "./registry.ts";
import { takeSettingsFrom } from "./settings.ts";

export interface DeployedDataSource {
  readonly names: readonly string[];
  readonly settings: readonly (readonly [name: string, value: string])[];
}

export interface DataServiceFile {
  /** It was neither copied in alone, nor packed in a Carbon archive. */
  readonly isInFolder: boolean;
  /** The path that a `NAME_services.xml` has, or would have, beside the file that was deployed. */
  readonly axis2Settings: string;
  readonly hasAxis2Settings: boolean;
}

export interface Resource {
  readonly text: string;
  readonly path?: string;
}

/**
 * A mediator that calls `following` takes over the mediators behind it, to run them for another message than its own.
 */
export type MediatorReader = (element: XmlElement, reading: Reading, following: () => Step[]) => Step;

export interface Readers {
  readonly mediators: ReadonlyMap<string, MediatorReader>;
  /** For an operation such as `salesforce.create`, where the bundle has a template of that name. */
  readonly operation: MediatorReader;
  /** For an operation of a connector that is deployed as a library. */
  readonly libraryOperation: MediatorReader;
  /** For what the registry may keep. */
  readonly kept: ReadonlyMap<Kind, (element: XmlElement, reading: Reading) => Step>;
}

export function contentOf(entry: Pick<Definition, "value" | "path"> | undefined): Resource {
  return entry?.path === undefined
    ? { text: String(entry?.value ?? "") }
    : { text: readDocument(entry.path), path: entry.path };
}

/** The reading of one bundle's Synapse files: what they define, and what they need from elsewhere. */
export class Reading {
  readonly ctx: PrepareContext;
  readonly modules: Modules;
  readonly defines = new Map<string, Definition>();
  readonly wants = new Map<string, Reference>();
  readonly needs: Record<string, Need> = {};
  /** Asked under `serai check`, once all files are read. */
  readonly lateChecks: (() => Problem | undefined)[] = [];
  /** The templates of libraries that it uses, as `LIBRARY.TEMPLATE`. */
  readonly libraryRoutes = new Map<string, RouteDefinition>();
  /** Those of the bundle's `<datasource>` files. */
  readonly dataSources: DeployedDataSource[] = [];
  /** By the file that their places name. */
  readonly dataServiceFiles = new Map<string, DataServiceFile>();
  /** Where a `<registry>` keeps its resources. */
  registryRoot: string | undefined;
  readonly #readers: Readers;
  /** The files of the registry that are being read, one inside the other. */
  readonly #opened: string[] = [];
  readonly #borrowed: { kind: Kind; name: string; found: Definition | undefined }[] = [];
  readonly #stepNames = new Map<string, number>();
  #failed = false;
  #naming: Naming | undefined;

  constructor(ctx: PrepareContext, modules: Modules, readers: Readers) {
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
      this.#failed = true;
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

  /** Warns of what was written on `parent` and is not used, unless that makes no difference. */
  #unused(parent: XmlElement, names: readonly string[], at: XmlElement): void {
    const shown = names.filter((name) => noMeaning(parent.name, name)?.warns ?? true);
    const reason = shown.length === 1 ? noMeaning(parent.name, shown[0]!)?.reason : undefined;
    const subject = `${shown.map((name) => `"${name}"`).join(", ")} of <${parent.name}>`;
    if (shown.length > 0) this.warn(at, `${subject} has no effect${reason ? `: ${reason}` : " here"}.`);
  }

  unusedParameters(parent: XmlElement, names: readonly string[]): void {
    const first = parent.children.find(({ attributes }) => attributes.get("name")?.value === names[0]);
    this.#unused(parent, names, first ?? parent);
  }

  /** After an error much is left unread, and that is no news. */
  reportUnread(element: XmlElement): void {
    if (!this.#failed) for (const { parent, name, at } of unreadIn(element)) this.#unused(parent, [name], at);
  }

  mediators(elements: readonly XmlElement[]): Step[] {
    const left = [...elements];
    const following = (): Step[] => this.mediators(left.splice(0));
    const steps: Step[] = [];
    while (left.length > 0) {
      const element = left.shift()!;
      const read = (): Step => this.#readerOf(element)(element, this, following);
      steps.push(...(this.guard(element, () => withSecrets(element, this.ctx.config, read)) ?? []));
    }
    return steps;
  }

  #readerOf(element: XmlElement): MediatorReader {
    const { mediators, operation, libraryOperation } = this.#readers;
    const isOperation = element.name.includes(".");
    if (isOperation && this.defines.has(keyOf("template", element.name))) return operation;
    const read = mediators.get(element.name);
    if (read) return read;
    const refusal = isOperation ? connectorHint(element.name, [...mediators.keys()]) : undefined;
    if (refusal !== undefined) throw unsupported(element, refusal, `The connector operation <${element.name}>`);
    if (isOperation) return libraryOperation;
    const hint =
      leftOut(element.name) ??
      didYouMean(element.name, mediators.keys()) ??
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

  /**
   * A definition of this bundle or another. When it is missing the bundle waits, and is read again once it is there.
   */
  lookUp(kind: Kind, name: string, element: XmlElement): Definition | undefined {
    this.want(kind, name, element);
    const own = this.defines.get(keyOf(kind, name));
    if (own) return own;
    const found = directory.find(kind, name, this.ctx.bundle.id);
    this.#borrowed.push({ kind, name, found });
    return found;
  }

  /**
   * Where `get-property('registry', key)` looks. A key may come from a message, so the home itself is not among them.
   */
  get registryFolders(): string[] {
    const { bundle, home } = this.ctx;
    const root = this.registryRoot;
    return [
      ...(root ? [resolve(bundle.root, root), resolve(home.base, root)] : []),
      join(bundle.root, "resources"),
      join(home.base, "registry"),
    ];
  }

  /** The path of a `file:` address or a registry key: in the bundle, else below the home. */
  findFile(written: string): string | undefined {
    const own = this.defines.get(keyOf("localEntry", written))?.path;
    if (own !== undefined && isRegistryKey(written)) return own;
    const paths = isRegistryKey(written) ? placesOf(written) : [written.replace(/^file:(\/\/)?/, "")];
    const { bundle, home } = this.ctx;
    const roots = [bundle.root, home.base, ...this.registryFolders];
    const candidates = roots.flatMap((root) =>
      paths.flatMap((path) => [resolve(root, path), join(root, "resources", path)]),
    );
    return candidates.find(isFile);
  }

  /** A local entry, or a file of that name. The content can be asked for once the bundle starts. */
  resource(key: string, element: XmlElement): () => Resource {
    const path = this.defines.has(keyOf("localEntry", key)) ? undefined : this.findFile(key);
    if (path) return () => ({ text: readDocument(path), path });
    this.want("localEntry", key, element);
    return () => contentOf(this.defines.get(keyOf("localEntry", key)) ?? directory.find("localEntry", key));
  }

  /** Whether `resource` has its content before the bundle starts. */
  holds(key: string): boolean {
    const own = this.defines.get(keyOf("localEntry", key));
    return own ? (own.value ?? own.path) !== undefined : this.findFile(key) !== undefined;
  }

  /**
   * A sequence or endpoint that a key names in the registry is read where it is used. Undefined if the key is a plain
   * name, and no steps while another bundle has yet to bring the file.
   */
  fromRegistry(kind: Kind, key: string, element: XmlElement): Step[] | undefined {
    const read = this.#readers.kept.get(kind);
    if (!read || this.defines.has(keyOf(kind, key)) || !(isRegistryKey(key) || key.includes("/"))) return undefined;
    const own = this.findFile(key);
    if (own === undefined && !isRegistryKey(key)) return undefined;
    const path = own ?? this.lookUp("localEntry", key, element)?.path;
    if (path === undefined) return [];
    if (this.#opened.includes(path))
      throw invalid(element, `The ${kind} ${key} refers to itself.`, "Give it a name, and refer to that.");
    const root = parseXml(readDocument(path), key);
    if (root.name !== kind) throw invalid(element, `${key} holds a <${root.name}>, and no ${kind}.`);
    takeSettingsFrom(this.ctx.config, root);
    this.#opened.push(path);
    try {
      const step = read(root, this);
      this.reportUnread(root);
      return [step];
    } finally {
      this.#opened.pop();
    }
  }
}
