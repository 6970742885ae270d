import { isProblem, Problem, type Place } from "caravanserai";
import { ARIES_TRANSACTIONS } from "../jpa-elements.ts";
import {
  allowAttributes,
  allowChildren,
  childrenNamed,
  invalid,
  noEffect,
  required,
  unsupported,
  type Node,
  type Report,
} from "../node.ts";
import type { Properties } from "../properties.ts";
import { asFactoryCall } from "./method-calls.ts";
import { isOfLibrary } from "./missing-classes.ts";
import type { BeanDefinition, Value } from "./model.ts";
import { readTransactions } from "./transactions.ts";

const VALUE_ELEMENTS = [
  "value",
  "ref",
  "idref",
  "bean",
  "list",
  "array",
  "set",
  "map",
  "props",
  "properties",
  "null",
  "reference",
];
const BEAN_ATTRIBUTES = [
  "id",
  "name",
  "class",
  "parent",
  "abstract",
  "scope",
  "singleton",
  "depends-on",
  "init-method",
  "destroy-method",
  "factory-method",
  "factory-bean",
  "factory-ref",
  "default-init-method",
  "default-destroy-method",
  "lazy-init",
  "activation",
  "primary",
  "autowire-candidate",
  "autowire",
  "type",
  "initMethod",
  "destroyMethod",
  "factoryMethod",
  "factoryBean",
];
const SPRING_LITERAL = /#\{\s*'([^']*)'\s*\}/g;

export interface ValueSources {
  readonly properties: Properties;
  readonly report: Report;
  /** The top-level bean with this id, for `parent`. */
  find(id: string): Node | undefined;
  /** Declares a `reference` that stands where a value does, and returns its id. */
  importService(node: Node): string;
}

/** Reads beans and their values: Spring's and Blueprint's elements, and those of Camel 4 and YAML. */
export class ValueReader {
  readonly #sources: ValueSources;
  readonly #report: Report;
  #unnamed = 0;

  constructor(sources: ValueSources) {
    this.#sources = sources;
    this.#report = sources.report;
  }

  bean(written: Node, id = `bean#${++this.#unnamed}`): BeanDefinition {
    const node = this.#withParent(written, []);
    const shorthand = Object.entries(node.attributes).filter(([name]) => /^[pc]:/.test(name));
    allowAttributes(node, [...BEAN_ATTRIBUTES, ...shorthand.map(([name]) => name)], this.#report);
    if (/^(by|constructor)/.test(node.attributes.autowire ?? ""))
      this.#report(noEffect(node.at, '"autowire"', "each property has to be written out"));
    const attribute = (...names: string[]): string | undefined => {
      const value = names.map((name) => node.attributes[name]).find(Boolean);
      return value === undefined ? undefined : this.#sources.properties.expand(value, node.at, this.#report).trim();
    };
    const transactions = node.children.filter(
      ({ name, namespace }) => name === "transaction" && ARIES_TRANSACTIONS.test(namespace),
    );
    const children = allowChildren(
      { ...node, children: node.children.filter((child) => !transactions.includes(child)) },
      ["property", "constructor-arg", "argument", "properties", "constructors"],
      this.#report,
    );
    const properties = new Map<string, Value>();
    const positional: [index: string | undefined, value: Value][] = [];
    for (const [name, text] of shorthand) {
      const key = name.slice(2).replace(/-ref$/, "");
      const value: Value = name.endsWith("-ref") ? { kind: "ref", id: text, at: node.at } : this.text(text, node.at);
      if (name.startsWith("p:")) properties.set(key, value);
      else positional.push([/^_(\d+)$/.exec(key)?.[1], value]);
    }
    for (const child of children) {
      if (child.name === "property") properties.set(required(child, this.#report, "name") ?? "", this.held(child));
      else if (child.name === "properties")
        for (const [key, value] of this.#camelEntries(child)) properties.set(key, value);
      else if (child.name === "constructors")
        for (const item of child.children) positional.push([item.attributes.index, this.#camelValue(item)]);
      else positional.push([child.attributes.index, this.held(child)]);
    }
    const className = attribute("class", "type")?.replace(/^#class:/, "");
    const factoryBean = attribute("factory-bean", "factory-ref", "factoryBean");
    const factoryMethod = attribute("factory-method", "factoryMethod");
    if (className === undefined && factoryBean === undefined) required(node, this.#report, "class");
    if (factoryBean !== undefined && factoryMethod === undefined) required(node, this.#report, "factory-method");
    // Camel's own spelling names a class as the factory.
    const factoryClass = node.attributes.factoryBean?.includes(".") ? factoryBean : undefined;
    const bean: BeanDefinition = {
      id,
      properties,
      factoryMethod,
      className: factoryClass ?? className,
      factoryBean: factoryClass ? undefined : factoryBean,
      transactions: readTransactions(transactions, this.#report),
      arguments: inOrder(positional),
      initMethod: attribute("init-method", "initMethod"),
      destroyMethod: attribute("destroy-method", "destroyMethod"),
      defaultInitMethod: attribute("default-init-method"),
      defaultDestroyMethod: attribute("default-destroy-method"),
      dependsOn:
        attribute("depends-on")
          ?.split(/[\s,;]+/)
          .filter(Boolean) ?? [],
      prototype: node.attributes.scope === "prototype" || node.attributes.singleton === "false",
      at: node.at,
    };
    return asFactoryCall(bean, (other) => this.#isOwnBean(other));
  }

  #isOwnBean(id: string): boolean {
    const className = this.#sources.find(id)?.attributes.class;
    return className !== undefined && !isOfLibrary(className);
  }

  /** The value of a `property`, an argument or an `entry`: in an attribute, or its one child. */
  held(node: Node): Value {
    allowAttributes(node, ["name", "index", "type", "value", "ref", "key", "value-ref", "value-type"], this.#report);
    const { value, type } = node.attributes;
    const ref = node.attributes.ref ?? node.attributes["value-ref"];
    const children = allowChildren(node, [...VALUE_ELEMENTS, "key"], this.#report).filter(({ name }) => name !== "key");
    if (children.length + Number(value !== undefined) + Number(ref !== undefined) !== 1) {
      this.#report(
        invalid(node.at, `"${node.name}" needs exactly one of: a value, a ref, or an element that holds its value.`),
      );
    }
    if (ref !== undefined) return this.#reference(ref, node.at);
    if (value !== undefined) return this.text(value, node.at, type ?? node.attributes["value-type"]);
    return children[0] ? this.value(children[0], type) : { kind: "data", data: null };
  }

  value(node: Node, type?: string): Value {
    const { name, attributes, at } = node;
    const target = (): string => required(node, this.#report, "bean", "component-id", "local", "parent") ?? "";
    if (name === "value") return this.text(node.text, at, attributes.type ?? type);
    if (name === "ref") return this.#reference(target(), at);
    if (name === "idref") return { kind: "data", data: target() };
    if (name === "bean") return { kind: "bean", bean: this.bean(node, attributes.id) };
    if (name === "reference") return { kind: "ref", id: this.#sources.importService(node), at };
    if (name === "null") return { kind: "data", data: null };
    if (name === "list" || name === "array" || name === "set") {
      const items = allowChildren(node, VALUE_ELEMENTS, this.#report).map((item) =>
        this.value(item, attributes["value-type"]),
      );
      return { kind: name === "set" ? "set" : "list", items };
    }
    return {
      kind: "map",
      entries: allowChildren(node, ["entry", "prop"], this.#report).map((entry) => this.#entry(entry)),
    };
  }

  text(written: string, at: Place, type?: string): Value {
    const reference = /^#\{\s*@?([A-Za-z_]\w*)\s*\}$/.exec(written)?.[1];
    if (reference !== undefined) return { kind: "ref", id: reference, at };
    // Of Spring's expression language, only quoted texts, and the look-ups that stand for a placeholder.
    const plain = written.replaceAll(/#\{\s*(\w+)\[\s*'([^']+)'\s*\]\s*\}/g, (_whole, table: string, key: string) => {
      return `\${${table === "systemEnvironment" ? "env:" : ""}${key}}`;
    });
    if (/(^|[^:])#\{.*\}/.test(plain.replaceAll(SPRING_LITERAL, "")))
      this.#report(
        unsupported(
          at,
          `The Spring expression "${written}"`,
          "Use a ${placeholder}, or compute the value in the bean.",
        ),
      );
    // After the placeholders, since #{'$'}{name} is how one is kept from being filled.
    const text = this.#sources.properties.expand(plain, at, this.#report).replaceAll(SPRING_LITERAL, "$1");
    return { kind: "text", text, type, at };
  }

  #reference(id: string, at: Place): Value {
    return { kind: "ref", id: this.#sources.properties.expand(id, at, this.#report), at };
  }

  #entry(entry: Node): [string, Value] {
    const nestedKey = childrenNamed(entry, "key")[0]?.children[0]?.text.trim();
    const key = this.#sources.properties.expand(
      nestedKey ?? required(entry, this.#report, "key") ?? "",
      entry.at,
      this.#report,
    );
    return [
      key,
      entry.name === "prop" ? this.text(entry.attributes.value ?? entry.text.trim(), entry.at) : this.held(entry),
    ];
  }

  #camelEntries(table: Node): [string, Value][] {
    return allowChildren(table, ["property"], this.#report).map((entry) => [
      required(entry, this.#report, "key") ?? "",
      this.#camelValue(entry),
    ]);
  }

  #camelValue(node: Node): Value {
    const {
      at,
      attributes: { value },
      children: [nested],
    } = node;
    if (nested?.name === "list") return { kind: "list", items: nested.children.map((item) => this.#camelValue(item)) };
    if (nested) return { kind: "map", entries: this.#camelEntries(nested) };
    const [, kind, name] = /^#(bean:|class:)?([\w.$-]+)$/.exec(value ?? "") ?? [];
    if (kind === "class:")
      return { kind: "bean", bean: this.bean({ ...node, name: "bean", attributes: { class: name! } }) };
    if (name !== undefined) return { kind: "ref", id: name, at };
    try {
      return { kind: "text", text: this.#sources.properties.fill(value ?? "", at), at };
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#report(error);
      return { kind: "data", data: null };
    }
  }

  #withParent(node: Node, through: readonly string[]): Node {
    const { parent: id } = node.attributes;
    if (id === undefined) return node;
    const found = through.includes(id) ? undefined : this.#sources.find(id);
    if (!found)
      this.#report(
        new Problem("REFERENCE_MISSING", { at: node.at, message: `There is no bean "${id}" to be this one's parent.` }),
      );
    const parent = found
      ? this.#withParent(found, [...through, id])
      : { attributes: { class: "java.lang.Object" }, children: [] };
    return {
      ...node,
      attributes: { ...parent.attributes, ...node.attributes },
      children: [...parent.children, ...node.children],
    };
  }
}

/** Arguments with an index take that place, and the others fill the gaps. */
function inOrder(written: readonly (readonly [index: string | undefined, value: Value])[]): Value[] {
  const placed = new Map(
    written.filter(([index]) => index !== undefined).map(([index, value]) => [Number(index), value]),
  );
  const rest = written.filter(([index]) => index === undefined).map(([, value]) => value);
  return Array.from(
    { length: placed.size + rest.length },
    (_item, index) => placed.get(index) ?? rest.shift() ?? { kind: "data", data: null },
  );
}
