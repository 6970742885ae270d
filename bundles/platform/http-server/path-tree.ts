// Narrows a listener's mounts down by a path's segments, so that a request costs the same however many there are.
import { decodeSegment, segmentsOf, type PathPattern } from "./paths.ts";

class Branch {
  /** By their literal segment. A template's branch is under `undefined`. */
  readonly branches = new Map<string | undefined, Branch>();
  /** The places in the list of the items whose pattern ends here. */
  readonly places: number[] = [];

  toward(step: string | undefined): Branch {
    const branch = this.branches.get(step) ?? new Branch();
    this.branches.set(step, branch);
    return branch;
  }

  collect(segments: readonly string[], depth: number, found: number[]): void {
    found.push(...this.places);
    if (depth === segments.length || this.branches.size === 0) return;
    this.branches.get(decodeSegment(segments[depth]!))?.collect(segments, depth + 1, found);
    this.branches.get(undefined)?.collect(segments, depth + 1, found);
  }
}

export class PathTree<T extends { readonly pattern: PathPattern }> {
  readonly #items: readonly T[];
  readonly #root = new Branch();

  constructor(items: readonly T[]) {
    this.#items = items;
    for (const [place, { pattern }] of items.entries()) {
      const end = pattern.steps.reduce((branch, step) => branch.toward(step), this.#root);
      end.places.push(place);
    }
  }

  /** The items whose pattern fits the start of the path, in their order. Throws a `URIError` for a broken escape. */
  along(path: string): T[] {
    const places: number[] = [];
    this.#root.collect(segmentsOf(path), 0, places);
    return places.toSorted((one, other) => one - other).map((place) => this.#items[place]!);
  }
}
