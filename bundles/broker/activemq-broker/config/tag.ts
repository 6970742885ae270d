import { isProblem, Problem, type Options, type Place, type Values } from "caravanserai";
import { didYouMean, readOptions, type XmlElement } from "caravanserai/internal";

export interface Reading {
  expand(text: string): string;
  report(problem: Problem): void;
}

/** ActiveMQ's own attributes that are near enough to one of ours to be taken for a slip. */
const LOOK_ALIKES =
  /^(brokerId|useTempMirroredQueues|useVirtualDestSubs|anonymousProducerAdvisorySupport|sendFailIfNoSpaceExplicitySet|useLocalHostBrokerName)$/;

/**
 * An element being read. Whatever the reader does not ask for is reported, so nothing that a user wrote passes in
 * silence.
 */
export class Tag {
  readonly #element: XmlElement;
  readonly #reading: Reading;
  readonly #asked = new Set<string>();
  readonly #children: Tag[] = [];
  readonly #excused = new Set<XmlElement>();
  #attributesRead = false;

  constructor(element: XmlElement, reading: Reading) {
    this.#element = element;
    this.#reading = reading;
  }

  get name(): string {
    return this.#element.name;
  }

  get at(): Place {
    return this.#element.at;
  }

  /**
   * Other attributes are refused if they look like a slip for one of `options`, and else have no effect, with a
   * warning. Where a slip would change who gets what, `idle` lists all that have no effect, and any other is refused.
   */
  values<const O extends Options>(options: O, idle?: readonly string[]): Values<O> {
    const subject = `<${this.name}>`;
    const known = new Set(
      Object.entries(options)
        .flatMap(([name, { aliases = [] }]) => [name, ...aliases])
        .map((name) => name.toLowerCase()),
    );
    const attributes = [...this.#element.attributes.values()].filter(
      ({ namespace, name }) => (namespace === "" || namespace === this.#element.namespace) && name !== "id",
    );
    const unused = attributes.map(({ name }) => name).filter((name) => !known.has(name.toLowerCase()));
    const slip = unused.find((name) =>
      idle ? !idle.includes(name) : !LOOK_ALIKES.test(name) && didYouMean(name, Object.keys(options)) !== undefined,
    );
    this.#attributesRead = true;
    if (slip !== undefined)
      this.refuse(`${subject} has no attribute "${slip}".`, didYouMean(slip, Object.keys(options)));
    if (unused.length > 0)
      this.warn(`${unused.join(", ")} of ${subject} ${unused.length === 1 ? "has" : "have"} no effect here.`);
    const written = attributes
      .filter(({ name }) => known.has(name.toLowerCase()))
      .map(({ name, value }) => {
        const filled = this.locate(() => this.#reading.expand(value));
        return [name, /password/i.test(name) ? filled : filled.trim()] as const;
      });
    return readOptions(options, written, { subject, at: this.at });
  }

  /** The elements at the end of a path. A name may be several joined by `|`. */
  all(name: string, ...rest: string[]): Tag[] {
    const names = name.split("|");
    for (const each of names) this.#asked.add(each);
    const found = this.#element.children
      .filter((child) => names.includes(child.name))
      .map((child) => {
        const tag = this.#children.find((known) => known.#element === child) ?? new Tag(child, this.#reading);
        if (!this.#children.includes(tag)) this.#children.push(tag);
        return tag;
      });
    const [next, ...further] = rest;
    return next === undefined ? found : found.flatMap((tag) => tag.all(next, ...further));
  }

  one(name: string, ...rest: string[]): Tag | undefined {
    const [first, second] = this.all(name, ...rest);
    second?.refuse(
      `<${second.name}> repeats <${first!.name}> of line ${first!.at.line}, and only one is allowed there.`,
    );
    return first;
  }

  /** Warns that these children, with all that is in them, have no effect. */
  idle(names: string, reason: string): void {
    for (const child of this.#element.children.filter(({ name }) => names.split("|").includes(name))) {
      this.#excused.add(child);
      new Tag(child, this.#reading).warn(`<${child.name}> has no effect here: ${reason}.`);
    }
  }

  /** Reports the elements and attributes at and below this one that nobody read. */
  finish(): void {
    if (!this.#attributesRead) this.values({});
    if (this.#element.text.trim() !== "") this.warn(`The text inside <${this.name}> has no effect.`);
    for (const child of this.#element.children) {
      if (this.#asked.has(child.name) || this.#excused.has(child)) continue;
      const hint = didYouMean(child.name, this.#asked) ?? "Remove it; docs/broker.md lists what is supported.";
      this.#reading.report(
        new Problem("BROKER_CONFIG", {
          at: child.at,
          message: `<${child.name}> is not supported inside <${this.name}>.`,
          hint,
        }),
      );
    }
    for (const child of this.#children) child.finish();
  }

  /** Gives this element's place to a problem that has none. */
  locate<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      if (isProblem(error) && !error.at)
        throw new Problem(error.code, { at: this.at, message: error.message, hint: error.hint });
      throw error;
    }
  }

  warn(message: string, hint?: string): void {
    this.#reading.report(new Problem("BROKER_CONFIG", { at: this.at, message, hint, severity: "warning" }));
  }

  refuse(message: string, hint?: string): never {
    throw new Problem("BROKER_CONFIG", { at: this.at, message, hint });
  }
}
