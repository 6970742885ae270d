import { isWildcard } from "caravanserai/messages";

class Node {
  children: Map<string, Node> | undefined;
  /** Of the entry that ends here. */
  name: string | undefined;
}

/** A map by destination name that finds what a pattern covers, in time that does not grow with the names outside it. */
export class NameMap<T> extends Map<string, T> {
  /** Built when a wildcard is first asked for. */
  #root: Node | undefined;

  override set(name: string, value: T): this {
    if (this.#root && !this.has(name)) insert(this.#root, name);
    return super.set(name, value);
  }

  override delete(name: string): boolean {
    if (this.#root && this.has(name)) remove(this.#root, name);
    return super.delete(name);
  }

  matching(pattern: string): [string, T][] {
    const names = isWildcard(pattern) ? this.#covered(pattern.split(".")) : [pattern];
    return names.filter((name) => this.has(name)).map((name) => [name, this.get(name)!]);
  }

  #covered(segments: string[]): string[] {
    const openEnded = segments.at(-1) === ">";
    let nodes = [this.#root ?? this.#index()];
    for (const segment of openEnded ? segments.slice(0, -1) : segments) {
      nodes = nodes.flatMap(({ children }) =>
        segment === "*" ? [...(children?.values() ?? [])] : (children?.get(segment) ?? []),
      );
    }
    if (openEnded) for (const { children } of nodes) for (const child of children?.values() ?? []) nodes.push(child);
    return nodes.flatMap(({ name }) => name ?? []);
  }

  #index(): Node {
    const root = new Node();
    this.#root = root;
    for (const name of this.keys()) insert(root, name);
    return root;
  }
}

function insert(root: Node, name: string): void {
  let node = root;
  for (const segment of name.split(".")) {
    node.children ??= new Map<string, Node>();
    const children = node.children;
    node = children.get(segment) ?? children.set(segment, new Node()).get(segment)!;
  }
  node.name = name;
}

function remove(root: Node, name: string): void {
  const segments = name.split(".");
  const path = [root];
  for (const segment of segments) path.push(path.at(-1)!.children!.get(segment)!);
  path.at(-1)!.name = undefined;
  for (
    let depth = segments.length;
    depth > 0 && path[depth]!.name === undefined && !path[depth]!.children?.size;
    depth--
  ) {
    path[depth - 1]!.children!.delete(segments[depth - 1]!);
  }
}
