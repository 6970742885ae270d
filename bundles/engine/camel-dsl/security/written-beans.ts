import type { Place } from "caravanserai";
import type { Definition } from "../documents.ts";
import type { Value } from "../beans/model.ts";
import { ValueReader } from "../beans/values.ts";
import type { Node, Report } from "../node.ts";
import type { Properties } from "../properties.ts";

/** A bean with its references followed. Its values are texts, lists and other such beans. */
export interface WrittenBean {
  /** Empty where a reference names nothing in these files, or a factory makes the bean. */
  readonly className: string;
  readonly properties: Readonly<Record<string, unknown>>;
  readonly arguments: readonly unknown[];
  readonly at: Place;
}

export function isWrittenBean(value: unknown): value is WrittenBean {
  return typeof (value as WrittenBean | undefined)?.className === "string";
}

/** Reads the beans whose settings are needed before any bean is made. */
export class WrittenBeans {
  readonly #nodes: readonly Node[];
  readonly #reader: ValueReader;

  constructor(definitions: readonly Definition[], properties: Properties, report: Report) {
    this.#nodes = definitions.flatMap(({ node }) => (node.name === "camelContext" ? node.children : [node]));
    this.#reader = new ValueReader({ properties, report, find: (id) => this.node(id), importService: () => "" });
  }

  node(id: string): Node | undefined {
    return this.#nodes.findLast(({ attributes }) => [attributes.id, attributes.name, attributes.alias].includes(id));
  }

  named(id: string, at: Place): WrittenBean {
    return this.#plain({ kind: "ref", id, at }, []) as WrittenBean;
  }

  bean(node: Node): WrittenBean {
    return this.#plain({ kind: "bean", bean: this.#reader.bean(node) }, []) as WrittenBean;
  }

  /** The value of a `property` element. */
  held(node: Node): unknown {
    return this.#plain(this.#reader.held(node), []);
  }

  #plain(value: Value, through: readonly string[]): unknown {
    const plain = (inner: Value): unknown => this.#plain(inner, through);
    switch (value.kind) {
      case "text":
        return value.text;
      case "data":
        return value.data;
      case "map":
        return new Map(value.entries.map(([key, item]) => [key, plain(item)]));
      case "bean": {
        const { className = "", factoryMethod, properties, at } = value.bean;
        return {
          className: factoryMethod === undefined ? className : "",
          properties: Object.fromEntries(Array.from(properties, ([name, item]) => [name, plain(item)])),
          arguments: value.bean.arguments.map(plain),
          at,
        } satisfies WrittenBean;
      }
      case "ref": {
        const node = through.includes(value.id) ? undefined : this.node(value.id);
        if (node?.name !== "bean") return { className: "", properties: {}, arguments: [], at: value.at };
        return this.#plain({ kind: "bean", bean: this.#reader.bean(node) }, [...through, value.id]);
      }
      default:
        return value.items.map(plain);
    }
  }
}
