// Gives each bundle of the new home the skeletons that its definitions call for.
import { existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Place, Problem } from "../../core/api/index.ts";
import { importsOf } from "../../core/bundles/java-archive.ts";
import { nearest, type Estate } from "./estate.ts";
import { annotationOf, buildsRoutes, simpleNameOf, stringsOf, type Outline } from "./java/outline.ts";
import { moduleOf, type Skeleton } from "./skeleton.ts";
import { Uses } from "./uses.ts";

const ANNOTATED_BEANS_FILE = "META-INF/spring/annotated-beans.xml";
const CLASS_NAME = /(?:[a-zA-Z_]\w*\.)+[A-Z][\w$]*|(?<=(?:^The|: the) class )\w+(?= has)/;

export interface Written extends Skeleton {
  /** Its module's absolute path. */
  readonly path: string;
  readonly source: Place | undefined;
}

/** With what it inherits from the estate's own classes. */
async function outlineOf(
  estate: Estate,
  className: string,
  origin: string,
  heirs: readonly string[] = [],
): Promise<Outline | undefined> {
  const own = await estate.classFor(className, origin)?.outline(className);
  if (!own || heirs.includes(className)) return undefined;
  let whole = own;
  for (const written of own.supertypes) {
    const candidates = [...estate.classes.keys()].filter((other) => `.${other}`.endsWith(`.${written}`));
    const name = nearest(candidates, className, String);
    const inherited = name === undefined ? undefined : await outlineOf(estate, name, origin, [...heirs, className]);
    if (!inherited) continue;
    whole = {
      ...whole,
      supertypes: [...whole.supertypes, ...inherited.supertypes],
      annotations: [...whole.annotations, ...inherited.annotations],
      methods: [...whole.methods, ...inherited.methods.filter((method) => method.name !== "constructor")],
    };
  }
  return whole;
}

export class BundleSkeletons {
  path: string;
  readonly written = new Map<string, Written>();
  readonly #estate: Estate;
  readonly #origin: string;
  readonly #needed = new Set<string>();
  #uses: Uses;

  constructor(estate: Estate, name: string) {
    this.path = join(estate.home, "deploy", name);
    this.#estate = estate;
    this.#origin = join(estate.source, estate.bundles.get(name)!);
    this.#uses = new Uses(this.path);
  }

  /** Spring makes a bean of a class with `@Component`. Here the XML has to. */
  async defineAnnotatedBeans(): Promise<void> {
    const beans: string[] = [];
    for (const className of this.#estate.classes.keys()) {
      const java = this.#estate.classFor(className, this.#origin)!;
      const outline = java.isOwn ? await java.outline(className) : undefined;
      const annotation = outline && annotationOf(outline, "Component", "Service", "Repository", "Named");
      const id =
        stringsOf(annotation)[0] ?? simpleNameOf(className).replace(/^.(?![A-Z])/, (letter) => letter.toLowerCase());
      if (annotation && !buildsRoutes(outline) && /^[\w.-]+$/.test(id) && this.#uses.lacksBean(id))
        beans.push(`<bean id="${id}" class="${className}"/>`);
    }
    if (beans.length === 0) return;
    this.#estate.write(join(this.path, ANNOTATED_BEANS_FILE), importsOf([], beans));
    this.#uses = new Uses(this.path);
  }

  /** Takes in the classes that a check has missed, such as a library's. True if there is a new one. */
  learnFrom(problems: readonly Problem[]): boolean {
    const before = this.#needed.size;
    for (const { code, message, at } of problems) {
      const className =
        code === "CLASS_MISSING" || code === "CLASS_UNSUPPORTED" ? CLASS_NAME.exec(message)?.[0] : undefined;
      if (className === undefined) continue;
      this.#needed.add(className);
      this.#uses.add(className, at ?? { file: this.path });
    }
    return this.#needed.size > before;
  }

  async write(guarded: boolean): Promise<void> {
    const estate = this.#estate;
    await this.#uses.findIn(estate, this.#origin);
    if (this.#uses.named.size > 0 && !statSync(this.path).isDirectory()) this.#makeFolder();
    const modules = new Map<string, Written[]>();
    for (const [className, use] of this.#uses.named) {
      const outer = className.split("$")[0]!;
      const path = join(this.path, `${outer.replaceAll(".", "/")}.ts`);
      // Somebody has rewritten it already.
      if (
        existsSync(path) &&
        !this.written.has(className) &&
        ![...this.written.values()].some((other) => other.path === path)
      )
        continue;
      const java = estate.classFor(className, this.#origin);
      const outline = await outlineOf(estate, className, this.#origin);
      const source = java && { file: estate.shown(java.file), line: outline?.line };
      modules.set(path, [
        ...(modules.get(path) ?? []),
        { className, use, outline, isNeeded: this.#needed.has(className), path, source },
      ]);
    }
    for (const [path, skeletons] of modules) {
      estate.write(path, moduleOf(skeletons, skeletons[0]!.source?.file, guarded));
      for (const skeleton of skeletons) this.written.set(skeleton.className, skeleton);
    }
  }

  /** A lone file has no place for TypeScript. */
  #makeFolder(): void {
    const estate = this.#estate;
    const file = basename(this.path);
    const folder = estate.newBundle(file.replace(/\.\w+$/, ""), this.#origin);
    const moved = join(folder, "routes", file);
    const earlier = this.#uses.named;
    estate.bundles.delete(file);
    mkdirSync(join(folder, "routes"), { recursive: true });
    renameSync(this.path, moved);
    estate.describeBundle(folder);
    this.path = folder;
    this.#uses = new Uses(folder);
    for (const [className, { at }] of earlier) this.#uses.add(className, { ...at, file: moved });
  }
}
