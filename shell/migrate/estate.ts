// The home that is being written, and what has been learnt of the old estate on the way.
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Place } from "../../core/api/index.ts";
import { filesBelow } from "../../core/bundles/revision.ts";
import { modeFor } from "../../core/home/file-changes.ts";
import { decodeDefinition, parseXml, type XmlElement } from "../../core/internal/index.ts";
import type { Outline } from "./java/outline.ts";

export const SYNAPSE = "http://ws.apache.org/ns/synapse";

export interface JavaClass {
  /** Its source file, or the JAR that holds it. */
  readonly file: string;
  /** It is the estate's own, and no library's. */
  readonly isOwn: boolean;
  /** `name` is its own, or that of a class within it. */
  outline(name: string): Promise<Outline | undefined>;
}

/** Something that was not carried over. */
export interface Note {
  readonly at: Place;
  readonly text: string;
}

/** Sorted paths below a folder, which may be missing. */
export function filesIn(folder: string, skipped?: string): string[] {
  return existsSync(folder) ? filesBelow(folder, skipped) : [];
}

/** Nothing for a file that is not well-formed: `serai check` says why, if anything reads it. */
export function readXml(path: string): XmlElement | undefined {
  try {
    return parseXml(decodeDefinition(readFileSync(path), path), path);
  } catch {
    return undefined;
  }
}

export function* descendantsOf(element: XmlElement): Iterable<XmlElement> {
  yield element;
  for (const child of element.children) yield* descendantsOf(child);
}

export function childText(element: XmlElement | undefined, name: string): string | undefined {
  return element?.children.find((child) => child.name === name)?.text.trim();
}

/** The one that starts most like `near`. */
export function nearest<T>(candidates: readonly T[], near: string, nameOf: (candidate: T) => string): T | undefined {
  const shared = (candidate: T): number =>
    `${nameOf(candidate)}\0`.split("").findIndex((letter, at) => letter !== near[at]);
  return candidates.toSorted((left, right) => shared(right) - shared(left))[0];
}

export class Estate {
  /** Several modules may each have a class of one name. */
  readonly classes = new Map<string, JavaClass[]>();
  readonly notes: Note[] = [];
  /** Where each entry of `deploy/` came from. */
  readonly bundles = new Map<string, string>();

  constructor(
    readonly source: string,
    readonly home: string,
  ) {}

  addClass(name: string, java: JavaClass): void {
    this.classes.set(name, [...(this.classes.get(name) ?? []), java]);
  }

  /** As the bundle that came from `origin` sees it. */
  classFor(name: string, origin: string): JavaClass | undefined {
    const namesakes = this.classes.get(name) ?? this.classes.get(name.split("$")[0]!) ?? [];
    return nearest(namesakes, `${origin}/`, ({ file }) => file);
  }

  /** For the report. */
  shown(path: string): string {
    return relative(this.source, path) || ".";
  }

  note(path: string, text: string, line?: number): void {
    this.notes.push({ at: { file: this.shown(path), line }, text });
  }

  /** Gives the path of a new entry of `deploy/`. A name that is taken gets a number. */
  newBundle(wanted: string, origin: string): string {
    const plain = wanted.replaceAll(/[^\w.-]+/g, "-").replace(/^\.+/, "") || "bundle";
    let name = plain;
    for (let count = 2; this.bundles.has(name); count++) name = `${count}-${plain}`;
    this.bundles.set(name, this.shown(origin));
    return join(this.home, "deploy", name);
  }

  describeBundle(folder: string, version = "0.0.0"): void {
    this.write(join(folder, "package.json"), `${JSON.stringify({ name: basename(folder), version }, undefined, 2)}\n`);
  }

  /** A file that holds a secret is for its owner alone. */
  write(path: string, content: string | Buffer): void {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: modeFor(path, content) });
  }

  copy(from: string, to: string): void {
    mkdirSync(dirname(to), { recursive: true });
    copyFileSync(from, to);
  }

  /** Two files of one name cannot both stand in `etc/`. */
  configure(name: string, content: string | Buffer, origin: string, line?: number): void {
    const path = join(this.home, "etc", name);
    if (!existsSync(path)) this.write(path, content);
    else if (!readFileSync(path).equals(Buffer.from(content)))
      this.note(
        origin,
        `etc/${name} was taken from another file, which differs. Merge them, or make this one a profile.`,
        line,
      );
  }
}
