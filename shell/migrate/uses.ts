// Which Java classes a bundle's definitions name, and what they ask of each.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Place } from "../../core/api/index.ts";
import { escapeRegExp, type XmlElement } from "../../core/internal/index.ts";
import { descendantsOf, filesIn, readXml, type Estate } from "./estate.ts";
import { buildsRoutes } from "./java/outline.ts";

export interface Use {
  /** Where it is first named. The file is an absolute path. */
  readonly at: Place;
  readonly properties: Set<string>;
  readonly methods: Set<string>;
  readonly staticMethods: Set<string>;
  argumentCount: number;
  isException: boolean;
  buildsRoutes: boolean;
  /** A `bean` element has it as its class. */
  isBean: boolean;
}

/** The method that is called on a bean which an element or an attribute of this name refers to. */
const ROLES: readonly (readonly [name: RegExp, method: string])[] = [
  [/^process$|^on\w+Ref$/, "process"],
  [/[sS]trategy(?:Ref)?$/, "aggregate"],
];

const valueOf = (element: XmlElement, name: string): string | undefined => element.attributes.get(name)?.value;
const withoutComments = (text: string): string =>
  text.replaceAll(/<!--[^]*?-->|^\s*#.*/gm, (comment) => comment.replaceAll(/[^\n]/g, " "));

export class Uses {
  /** The classes that the estate has, by name. */
  readonly named = new Map<string, Use>();
  readonly #elements: XmlElement[];
  readonly #texts: Map<string, string>;

  /** `bundle` is a folder or a lone file. */
  constructor(bundle: string) {
    const all = statSync(bundle).isDirectory() ? filesIn(bundle).map((path) => join(bundle, path)) : [bundle];
    const paths = all.filter((path) => /\.(?:xml|ya?ml)$/i.test(path));
    this.#texts = new Map(paths.map((path) => [path, withoutComments(readFileSync(path, "latin1"))]));
    this.#elements = paths.flatMap((path) => readXml(path) ?? []).flatMap((root) => [...descendantsOf(root)]);
  }

  async findIn(estate: Estate, origin: string): Promise<void> {
    const { classes } = estate;
    for (const [file, text] of this.#texts) {
      for (const [index, line] of text.split("\n").entries())
        for (const word of line.match(/\w+(?:[.$]\w+)+/g) ?? [])
          if (classes.has(word.split("$")[0]!)) this.add(word, { file, line: index + 1 });
    }
    for (const { text, at } of this.#elements.filter(({ name }) => name === "package")) {
      for (const name of [...classes.keys()].filter((other) => other.startsWith(`${text.trim()}.`))) {
        const outline = await estate.classFor(name, origin)!.outline(name);
        if (outline && buildsRoutes(outline)) this.add(name, at);
      }
    }
  }

  /** Whether a route refers to a bean of this id that no file defines. */
  lacksBean(id: string): boolean {
    const reference = new RegExp(
      String.raw`(?:(?:[rR]ef|bean|[sS]trategy)=["']#?|bean:|=#)${escapeRegExp(id)}(?![\w-])`,
    );
    const isDefined = this.#elements.some(
      (element) =>
        /^(?:bean|reference)$/.test(element.name) && valueOf(element, "id") === id && !valueOf(element, "ref"),
    );
    return !isDefined && [...this.#texts.values()].some((text) => reference.test(text));
  }

  add(className: string, at: Place): void {
    if (this.named.has(className)) return;
    const sets = { properties: new Set<string>(), methods: new Set<string>(), staticMethods: new Set<string>() };
    const use: Use = { at, ...sets, argumentCount: 0, isException: false, buildsRoutes: false, isBean: false };
    this.named.set(className, use);
    const inScript = new RegExp(String.raw`\b${escapeRegExp(className.split(".").at(-1)!)}\.(\w+)\(`, "g");
    const scripts = [...this.#texts.values()].filter((text) => text.includes("groovy"));
    for (const [, method] of scripts.join("\n").matchAll(inScript)) use.staticMethods.add(method!);
    for (const element of this.#elements) {
      const { name, text } = element;
      const names = (...attributes: string[]): boolean => attributes.some((key) => valueOf(element, key) === className);
      use.isException ||= (name === "exception" && text.trim() === className) || names("exceptionType");
      if (names("beanType")) this.#noteCall(use, valueOf(element, "method"));
      if (name === "class" && names("name")) use.methods.add("mediate");
      if (name === "task" && names("class")) use.methods.add("execute");
      if (names("class") || (name === "class" && names("name"))) this.#noteBean(use, element);
    }
  }

  #noteCall(use: Use, written: string | undefined): void {
    const method = /^\w+/.exec(written ?? "")?.[0];
    if (method !== undefined) use.methods.add(method);
  }

  #noteBean(use: Use, bean: XmlElement): void {
    const factory = valueOf(bean, "factory-method");
    const properties = bean.children
      .filter(({ name }) => name === "property")
      .map((property) => valueOf(property, "name"));
    for (const name of properties) if (name !== undefined && /^\w+$/.test(name)) use.properties.add(name);
    for (const name of ["init-method", "destroy-method"]) this.#noteCall(use, valueOf(bean, name));
    if (factory !== undefined) use.staticMethods.add(factory);
    else
      use.argumentCount = bean.children.filter(({ name }) => name === "argument" || name === "constructor-arg").length;
    use.isBean ||= bean.name === "bean";
    const id = valueOf(bean, "id") ?? valueOf(bean, "name");
    if (id === undefined || bean.name !== "bean") return;
    const inUri = new RegExp(String.raw`bean:(?://)?${escapeRegExp(id)}(?:\?method=|\.)(\w+)`, "g");
    for (const text of this.#texts.values()) for (const [, method] of text.matchAll(inUri)) use.methods.add(method!);
    for (const element of this.#elements.filter((other) => other !== bean)) {
      for (const { name: key } of [...element.attributes.values()].filter(
        ({ value }) => value.replace(/^#/, "") === id,
      )) {
        const isReference = key === "ref" || key === "bean";
        use.buildsRoutes ||= element.name === "routeBuilder";
        if (isReference) this.#noteCall(use, valueOf(element, "method"));
        this.#noteCall(use, ROLES.find(([name]) => name.test(isReference ? element.name : key))?.[1]);
      }
    }
  }
}
