class Node<T> {
  children: Map<string, Node<T>> | undefined;
  /** Those whose pattern ends here, and those whose pattern goes on with a final `>`. */
  exact: Set<T> | undefined;
  rest: Set<T> | undefined;
}

/** Finds the items whose patterns match a name, in time that does not grow with the number of other patterns. */
export class PatternTree<T> {
  readonly #root = new Node<T>();

  add(pattern: string, item: T): void {
    const { segments, end } = split(pattern);
    let node = this.#root;
    for (const segment of segments) {
      node.children ??= new Map<string, Node<T>>();
      const children = node.children;
      node = children.get(segment) ?? children.set(segment, new Node<T>()).get(segment)!;
    }
    node[end] ??= new Set();
    node[end].add(item);
  }

  delete(pattern: string, item: T): void {
    const { segments, end } = split(pattern);
    const path = [this.#root];
    for (const segment of segments) path.push(path.at(-1)!.children!.get(segment)!);
    path.at(-1)![end]!.delete(item);
    for (let depth = segments.length; depth > 0; depth--) {
      const { children, exact, rest } = path[depth]!;
      if (children?.size || exact?.size || rest?.size) return;
      path[depth - 1]!.children!.delete(segments[depth - 1]!);
    }
  }

  match(name: string): T[] {
    const found: T[] = [];
    let nodes = [this.#root];
    for (const segment of name.split(".")) {
      const next: Node<T>[] = [];
      for (const { children, rest } of nodes) {
        for (const item of rest ?? []) found.push(item);
        for (const child of [children?.get(segment), segment === "*" ? undefined : children?.get("*")])
          if (child) next.push(child);
      }
      nodes = next;
    }
    for (const { exact, rest } of nodes) for (const item of [...(exact ?? []), ...(rest ?? [])]) found.push(item);
    return found;
  }
}

function split(pattern: string): { segments: string[]; end: "exact" | "rest" } {
  const segments = pattern.split(".");
  return segments.at(-1) === ">" ? { segments: segments.slice(0, -1), end: "rest" } : { segments, end: "exact" };
}
