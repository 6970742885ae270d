import { list, Problem, text, type BundleInfo, type Container, type Option } from "../../core/api/index.ts";
import { didYouMean } from "../../core/internal/index.ts";
import { matcher } from "./patterns.ts";

/** Bundles below this start level are the container's own: lists leave them out, and only admins may change them. */
export const SYSTEM_LEVEL = 50;

const FORMS =
  "an id, a range such as 10-14, a name, name/version, a file in deploy/ or a regular expression for whole names";

export function label({ name, id }: Pick<BundleInfo, "name" | "id">): string {
  return `${name} (${id})`;
}

/** Bundle arguments, and the bundles that they mean. */
export class BundleSelection {
  readonly #container: Container;
  readonly one: Option<string>;
  readonly some: Option<readonly string[]>;
  readonly any: Option<readonly string[]>;

  constructor(container: Container) {
    this.#container = container;
    const complete = (): string[] => container.bundles.list().flatMap(({ id, name }) => [String(id), name]);
    this.one = text({ doc: "The bundle: an id, a name, name/version or a file in deploy/.", required: true, complete });
    this.some = list({ doc: `The bundles, each ${FORMS}.`, required: true, complete });
    this.any = list({ doc: `The bundles, each ${FORMS}.`, complete });
  }

  /** With no words, every bundle. */
  all(words: readonly string[]): BundleInfo[] {
    const bundles = this.#container.bundles.list();
    return words.length === 0 ? bundles : [...new Set(words.flatMap((word) => this.#matching(word, bundles)))];
  }

  single(word: string): BundleInfo {
    const found = this.all([word]);
    if (found.length === 1) return found[0]!;
    const candidates = found.map(({ id, name, version }) => `${name}/${version} (${id})`).join(", ");
    throw new Problem("BUNDLE_NOT_SELECTED", {
      message: `"${word}" matches several bundles: ${candidates}.`,
      hint: "Give the id.",
    });
  }

  #matching(word: string, bundles: readonly BundleInfo[]): BundleInfo[] {
    const [, low, high = low] = /^(\d+)(?:-(\d+))?$/.exec(word) ?? [];
    const deployed = this.#container.deploy.files().find(({ name }) => name === word);
    const tests: ((bundle: BundleInfo) => boolean)[] = low
      ? [({ id }) => id >= Number(low) && id <= Number(high)]
      : [
          ({ name, version, location }) => [name, `${name}/${version}`, location].includes(word),
          ({ id }) => id === deployed?.bundleId,
          ({ name }) => name.endsWith(`/${word}`),
          ({ id, name }) => id !== 0 && matcher(word, "", (source) => `^(?:${source})$`)(name) !== null,
        ];
    const found = tests.map((test) => bundles.filter(test)).find((matches) => matches.length > 0);
    if (found) return found;
    const similar = low
      ? undefined
      : didYouMean(
          word,
          bundles.map(({ name }) => name),
        );
    const hint = deployed
      ? `The file was not installed; "bundle:diag" says why.`
      : (similar ?? '"bundle:list -t 0" lists them all.');
    throw new Problem("BUNDLE_NOT_SELECTED", { message: `No bundle matches "${word}".`, hint });
  }
}
