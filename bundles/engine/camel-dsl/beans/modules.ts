import { Problem, type BundleSource, type Place, type PrepareContext } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { ContextShare } from "caravanserai/routes";
import { childrenNamed, noEffect, required, type Node, type Report } from "../node.ts";
import type { Share } from "../read/contexts.ts";
import { Declarations } from "./declarations.ts";

const MODULE = /(?<!\.d|\.test|\.spec)\.[cm]?[jt]s$/;

/** In a `package` element, or in JAXB's `contextPath` or Bindy's `packages`: an attribute, a property or YAML's key. */
const NAMED_PACKAGES = /(?:<(?:\w+:)?package>|(?:contextPath|packages)["']?(?:\s+value)?\s*[=:]\s*["']?)\s*([\w.:]+)/g;

function stem(path: string): string {
  return path.replace(/\.[cm]?[jt]s$/, "");
}

/** The bundle's modules that its route files may name: by class, or by the package that holds them. */
export function namedModules(files: readonly string[], texts: readonly string[]): string[] {
  const names = new Set(texts.flatMap((text) => text.match(/[\w.]+/g) ?? []));
  const classes = new Set([...names].flatMap((name) => name.split(".")));
  const packages = texts.flatMap((text) =>
    [...text.matchAll(NAMED_PACKAGES)].flatMap(([, names]) => names!.split(":")),
  );
  return files.filter(
    (path) =>
      MODULE.test(path) &&
      (classes.has(stem(path).split("/").at(-1)!) || packages.some((name) => inPackage(path, name))),
  );
}

/** The modules with an XML layout for a class of their own name. Only a bean's signature may name such a class. */
export function layoutModules(source: BundleSource): string[] {
  const candidates = source.lone
    ? []
    : source.files.filter((path) => MODULE.test(path) && /(^|\/)[A-Z]\w*\.\w+$/.test(path));
  return candidates.filter((path) => /\bstatic\s+(?:readonly\s+)?xml\b/.test(source.text(path)));
}

function inPackage(path: string, name: string): boolean {
  return `/${path}`.includes(`/${name.replaceAll(".", "/")}/`);
}

/** Finds what Java's names mean among a bundle's TypeScript files. */
export class Modules {
  readonly #paths: readonly string[];
  readonly #source: BundleSource;
  readonly #ctx: PrepareContext;
  readonly #classes = new Map<string, Promise<Map<string, unknown>>>();
  #layouts: string[] | undefined;

  constructor(paths: readonly string[], source: BundleSource, ctx: PrepareContext) {
    this.#source = source;
    this.#paths = paths;
    this.#ctx = ctx;
  }

  /** `com.acme.Orders` is in `com/acme/Orders.ts`, below any folder, else in `Orders.ts` at the root or in `src/`. */
  fileOf(className: string): string | undefined {
    const qualified = className.split("$")[0]!.replaceAll(".", "/");
    const simple = qualified.split("/").at(-1)!;
    return (
      this.#paths.find((path) => `/${stem(path)}`.endsWith(`/${qualified}`)) ??
      this.#paths.find((path) => [simple, `src/${simple}`].includes(stem(path)))
    );
  }

  /** For each method whose first parameter is declared as a class with an XML layout, that class's Java name. */
  boundClasses(declarations: Declarations): Map<string, string> {
    this.#layouts ??= layoutModules(this.#source).map((path) => stem(path).replaceAll("/", "."));
    const bound = new Map<string, string>();
    for (const [method, type] of declarations.firstParameters()) {
      const [className, namesake] = this.#layouts.filter((name) => name.split(".").at(-1) === type);
      if (className !== undefined && namesake === undefined) bound.set(method, className);
    }
    return bound;
  }

  declarationsOf(className: string, path: string): Declarations {
    return new Declarations(this.#source.text(path), /\w*$/.exec(className)![0]);
  }

  async exportOf(className: string, path: string, at: Place | undefined): Promise<unknown> {
    const name = className.split(/[.$]/).at(-1)!;
    const exports = await this.#ctx.module(path);
    const value = exports[name] ?? exports.default;
    if (value !== undefined) return value;
    const hint = didYouMean(name, Object.keys(exports)) ?? `Write "export class ${name}" in it.`;
    throw new Problem("CLASS_MISSING", {
      at,
      message: `${path} does not export "${name}", which ${className} stands for.`,
      hint,
    });
  }

  /** The export for a class name, or all the exports of a package's modules, by their Java names. */
  classes(name: string): Promise<Map<string, unknown>> {
    if (!this.#classes.has(name)) this.#classes.set(name, this.#findClasses(name));
    return this.#classes.get(name)!;
  }

  async #findClasses(name: string): Promise<Map<string, unknown>> {
    const own = /(^|\.)[A-Z][\w$]*$/.test(name) ? this.fileOf(name) : undefined;
    if (own !== undefined) return new Map([[name, await this.exportOf(name, own, undefined)]]);
    const paths = this.#paths.filter((path) => inPackage(path, name));
    const modules = await Promise.all(paths.map((path) => this.#ctx.module(path)));
    const exports = modules.flatMap((module) => Object.entries(module));
    return new Map(exports.map(([key, value]) => [`${name}.${key}`, value]));
  }

  /** The `routes` exported by the modules of a `package`, or by the module of a `routeBuilder`'s class. */
  async routes(node: Node, classOf: (id: string) => string | undefined, report: Report): Promise<Share[]> {
    const builder = node.name === "routeBuilder" ? required(node, report, "ref") : undefined;
    const packages = (node.name === "package" ? [node] : childrenNamed(node, "package")).map(({ text }) => text.trim());
    const paths =
      builder === undefined
        ? this.#paths.filter((path) => packages.some((name) => inPackage(path, name)))
        : [this.fileOf(classOf(builder) ?? builder) ?? []].flat();
    const modules = await Promise.all(paths.map((path) => this.#ctx.module(path)));
    const shares = modules
      .flatMap(({ routes }) => [routes ?? []].flat() as ContextShare[])
      .map((item) => item.toContext());
    if (shares.length > 0) return shares;
    if (builder === undefined) {
      report(
        noEffect(node.at, `The package ${packages.join(", ")}`, 'no TypeScript file in that folder exports "routes"'),
      );
    } else {
      const className = classOf(builder);
      const message =
        className === undefined
          ? `There is no bean "${builder}".`
          : `No TypeScript file for ${className} exports "routes".`;
      const code = className === undefined ? "REFERENCE_MISSING" : "CLASS_MISSING";
      report(new Problem(code, { at: node.at, message, hint: 'Write the routes with "caravanserai/routes".' }));
    }
    return [];
  }
}
