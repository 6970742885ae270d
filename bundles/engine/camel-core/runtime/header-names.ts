/** How much all lists together may remember, in names and their characters. Senders choose the names. */
const MOST_REMEMBERED = 200_000;
/** What an entry takes apart from those. */
const ENTRY_WEIGHT = 16;

/** Each longer list is a copy, so a message with very many names would take the square of their number. */
const MOST_SHARED = 128;

const remembering = new Set<HeaderNames>();
let remembered = 0;

/** A name that was cut from a larger text would keep all of it in memory. A key of an object is a text of its own. */
function ownCopy(name: string): string {
  return Object.keys({ [name]: true })[0]!;
}

/**
 * The names of a message's headers, in order. It never changes: one more name gives another list. The messages of a
 * source mostly have the same names, so they share their lists, and a list remembers what it has been asked.
 */
export class HeaderNames {
  static readonly NONE = new HeaderNames([], []);

  /** As they were first written. */
  readonly names: readonly string[];
  /** In lower case. */
  readonly keys: readonly string[];
  /** The name that was last added to this list, and the list that this gave. */
  #lastAdded: string | undefined;
  #lastLonger: HeaderNames | undefined;
  readonly #positions = new Map<string, number>();
  #longer: Map<string, HeaderNames> | undefined;
  #shorter: Map<number, HeaderNames> | undefined;

  private constructor(names: readonly string[], keys: readonly string[]) {
    this.names = names;
    this.keys = keys;
  }

  /** In any letter case. -1 if it is not there. */
  positionOf(name: string): number {
    return this.#positions.get(name) ?? this.#search(name);
  }

  /** The list with this name at its end, or nothing if it has the name already. */
  with(name: string): HeaderNames | ManyNames | undefined {
    if (name === this.#lastAdded) return this.#lastLonger;
    if (this.positionOf(name) >= 0) return undefined;
    if (this.names.length >= MOST_SHARED) return new ManyNames(this).with(name);
    const longer = this.#longer?.get(name) ?? this.#extend(name);
    this.#lastAdded = longer.names.at(-1);
    this.#lastLonger = longer;
    return longer;
  }

  without(position: number): HeaderNames {
    return this.#shorter?.get(position) ?? this.#shorten(position);
  }

  #shorten(position: number): HeaderNames {
    const shorter = new HeaderNames(this.names.toSpliced(position, 1), this.keys.toSpliced(position, 1));
    this.#makeRoom(shorter.names.length);
    this.#shorter ??= new Map();
    this.#shorter.set(position, shorter);
    return shorter;
  }

  #search(name: string): number {
    const position = this.keys.indexOf(name.toLowerCase());
    this.#makeRoom(name.length);
    this.#positions.set(ownCopy(name), position);
    return position;
  }

  #extend(written: string): HeaderNames {
    const name = ownCopy(written);
    const longer = new HeaderNames([...this.names, name], [...this.keys, name.toLowerCase()]);
    this.#makeRoom(longer.names.length);
    this.#longer ??= new Map();
    this.#longer.set(name, longer);
    return longer;
  }

  #makeRoom(weight: number): void {
    if (remembered > MOST_REMEMBERED) {
      for (const list of remembering) list.#forget();
      remembering.clear();
      remembered = 0;
    }
    remembering.add(this);
    remembered += weight + ENTRY_WEIGHT;
  }

  #forget(): void {
    this.#lastAdded = undefined;
    this.#lastLonger = undefined;
    this.#positions.clear();
    this.#longer = undefined;
    this.#shorter = undefined;
  }
}

/** The names of one message that has too many to share. It changes in place. */
export class ManyNames {
  readonly names: string[];
  readonly keys: string[];
  /** By key. A removal moves the later names, which are then searched for. */
  #positions: Map<string, number> | undefined;

  constructor({ names, keys }: HeaderNames | ManyNames) {
    this.names = [...names];
    this.keys = [...keys];
    this.#positions = new Map(keys.map((key, position) => [key, position]));
  }

  positionOf(name: string): number {
    const key = name.toLowerCase();
    return this.#positions ? (this.#positions.get(key) ?? -1) : this.keys.indexOf(key);
  }

  with(name: string): this | undefined {
    if (this.positionOf(name) >= 0) return undefined;
    const key = name.toLowerCase();
    this.#positions?.set(key, this.keys.length);
    this.names.push(name);
    this.keys.push(key);
    return this;
  }

  without(position: number): this {
    this.names.splice(position, 1);
    this.keys.splice(position, 1);
    this.#positions = undefined;
    return this;
  }
}
