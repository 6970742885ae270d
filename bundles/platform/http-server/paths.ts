const NO_PARAMS: Readonly<Record<string, string>> = Object.freeze({});
const DOT_SEGMENT = /\/(?:\.|%2e){1,2}(?:\/|$)|\\/i;

/** Splits a request target into path and query, resolving dot segments so that no path climbs out of its mount. */
export function splitTarget(target: string): [path: string, query: string] {
  const mark = target.indexOf("?");
  const path = mark < 0 ? target : target.slice(0, mark);
  const query = mark < 0 ? "" : target.slice(mark + 1);
  if (path[0] === "/" && !DOT_SEGMENT.test(path)) return [path, query];
  return [new URL(path[0] === "/" ? `http://host${path}` : path, "http://host").pathname, query];
}

export function segmentsOf(path: string): string[] {
  return path.split("/").filter(Boolean);
}

export function decodeSegment(segment: string): string {
  return segment.includes("%") ? decodeURIComponent(segment) : segment;
}

export interface PathMatch {
  readonly params: Readonly<Record<string, string>>;
  readonly rest: string;
}

export const WHOLE_PATH: PathMatch = { params: NO_PARAMS, rest: "" };

/** The path of a mount: literal segments and `{name}` templates. */
export class PathPattern {
  /** Equal for patterns that match the same paths. */
  readonly key: string;
  /** The path that a pattern without templates spells. */
  readonly literal: string | undefined;
  /** Its literal segments, with `undefined` in place of each template. */
  readonly steps: readonly (string | undefined)[];
  readonly #segments: string[];
  readonly #names: (string | undefined)[];
  readonly #prefix: boolean;

  constructor(path: string, prefix: boolean) {
    this.#segments = segmentsOf(path).map((segment) => segment.replaceAll(/(%[\da-f]{2})+/gi, decodeURIComponent));
    this.#names = this.#segments.map((segment) => /^\{(.+)\}$/.exec(segment)?.[1]);
    this.#prefix = prefix;
    this.steps = this.#segments.map((segment, index) => (this.#names[index] ? undefined : segment));
    const shape = `/${this.steps.map((step) => step ?? "{}").join("/")}`;
    this.key = prefix ? `${shape} and below` : shape;
    this.literal = this.#names.some(Boolean) ? undefined : encodeURI(shape);
  }

  /** Throws a `URIError` for a broken percent escape. */
  match(path: string): PathMatch | undefined {
    let params: Record<string, string> | undefined;
    let offset = 0;
    for (let index = 0; index < this.#segments.length; index++) {
      while (path[offset] === "/") offset++;
      const slash = path.indexOf("/", offset);
      const end = slash < 0 ? path.length : slash;
      if (end === offset) return undefined;
      const segment = decodeSegment(path.slice(offset, end));
      const name = this.#names[index];
      if (name) {
        params ??= {};
        params[name] = segment;
      } else if (segment !== this.#segments[index]) {
        return undefined;
      }
      offset = end;
    }
    const rest = path.slice(offset);
    if (!this.#prefix && rest !== "" && rest !== "/") return undefined;
    return { params: params ?? NO_PARAMS, rest: this.#prefix ? rest : "" };
  }

  /** Sorts exact before prefix, longer before shorter, and literal before template from the left. */
  static compare(a: PathPattern, b: PathPattern): number {
    const templates = (pattern: PathPattern): string => pattern.#names.map((name) => (name ? 1 : 0)).join("");
    return (
      Number(a.#prefix) - Number(b.#prefix) ||
      b.#segments.length - a.#segments.length ||
      templates(a).localeCompare(templates(b))
    );
  }
}
