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
    if (this.#root && !this.has(name)) plant(this.#root, name);
    return super.set(name, value);
  }

  override delete(name: string): boolean {
    if (this.#root && this.has(name)) uproot(this.#root, name);
    return super.delete(name);
  }

  matching(pattern: string): [string, T][] {
    const names = isWildcard(pattern) ? this.#covered(pattern.split(".")) : this.has(pattern) ? [pattern] : [];
    return names.map((name) => [name, this.get(name)!]);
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
    const root = (this.#root = new Node());
    for (const name of this.keys()) plant(root, name);
    return root;
  }
}

function plant(root: Node, name: string): void {
  let node = root;
  for (const segment of name.split(".")) {
    node.children ??= new Map<string, Node>();
    const children = node.children;
    node = children.get(segment) ?? children.set(segment, new Node()).get(segment)!;
  }
  node.name = name;
}

function uproot(root: Node, name: string): void {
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
