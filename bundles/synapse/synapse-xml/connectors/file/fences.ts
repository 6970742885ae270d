// A path that is computed could name any file. So it must stay in a folder that the author has named, as with file:.
import { join } from "node:path/posix";
import { isProblem, Problem } from "caravanserai";
import { isInside, permanent, type XmlElement } from "caravanserai/internal";
import { Beginnings, withDescendants, type Beginning } from "../../read/beginnings.ts";
import { invalid } from "../../read/elements.ts";
import type { Reading } from "../../read/reading.ts";
import { locationOf } from "../../transports/vfs-locations.ts";

/** A file or folder. `server` is `file:`, or the scheme and host of another machine. */
export interface Spot {
  readonly server: string;
  readonly path: string;
}

interface Spelled {
  readonly beginnings: Beginnings;
  /** The folders that the bundle lists or polls. The paths of their files come back in messages. */
  readonly listed: readonly XmlElement[];
}

const HINT = "Begin it with a folder, as in /orders/${payload.id}.xml, or name one in fileFolders of etc/synapse.cfg.";
const LISTS = new Set(["file.listFiles/directoryPath", "fileconnector.search/source"]);
const EXPRESSION_AFTER_SLASH = /\/(?:\$\{|['"]\s*[,+])/;
const SLASH_AT_END = /\/['")}\s]*$/;
const spelledByBundle = new WeakMap<Reading, Spelled>();

function listedBy(parent: XmlElement): XmlElement[] {
  return parent.children.filter(
    ({ name, attributes }) =>
      LISTS.has(`${parent.name}/${name}`) || attributes.get("name")?.value === "transport.vfs.FileURI",
  );
}

function spelledIn(reading: Reading): Spelled {
  if (!spelledByBundle.has(reading)) {
    const elements = [...reading.defines.values()].flatMap(({ element }) => withDescendants(element));
    spelledByBundle.set(reading, { beginnings: new Beginnings(elements), listed: elements.flatMap(listedBy) });
  }
  return spelledByBundle.get(reading)!;
}

export function spotAt(server: string, path: string): Spot {
  return { server, path: join("/", path).replace(/(?<=.)\/$/, "") };
}

/** The folders that one computed parameter may lead into. */
export class Fence {
  readonly #element: XmlElement;
  readonly #own: readonly Beginning[];
  /** Those that stand before a part that a message gives. */
  readonly #parents: readonly Spot[];
  readonly #folders: readonly Spot[];

  /** The parameter holds a whole address of Commons VFS, or else a path on the connection's machine. */
  constructor(element: XmlElement, reading: Reading, holds: "address" | "path") {
    const { beginnings, listed } = spelledIn(reading);
    const asAddress = (text: string): Spot[] => {
      try {
        const { server, path } = locationOf(text, element, reading);
        return [spotAt(server, path)];
      } catch (error) {
        // Too little is spelled out to be an address.
        if (isProblem(error)) return [];
        throw error;
      }
    };
    const spotsOf = ({ text, isWhole }: Beginning): Spot[] => {
      const folder = isWhole ? text : text.slice(0, text.lastIndexOf("/") + 1);
      if (folder === "") return [];
      if (holds === "path" && !folder.includes(":/")) return [spotAt("file:", folder)];
      return /:\/*$/.test(folder) ? [] : asAddress(folder);
    };
    const { fileFolders = "" } = reading.ctx.config.get("synapse");
    const others = listed.flatMap((each) => beginnings.of(each.text, each));
    this.#element = element;
    this.#own = beginnings.of(element.text, element);
    this.#parents = this.#own.filter(({ isWhole }) => !isWhole).flatMap(spotsOf);
    this.#folders = [
      // The top of this machine's disk names no folder.
      ...[...this.#own, ...others].flatMap(spotsOf).filter(({ server, path }) => server + path !== "file:/"),
      ...fileFolders.split(",").flatMap((folder) => (folder.trim() === "" ? [] : asAddress(folder.trim()))),
    ];
  }

  /** Whether the bundle's files give all of this text. */
  spellsOut(written: string): boolean {
    return this.#own.some(({ text, isWhole }) => isWhole && text === written);
  }

  /** For `serai check`, where every message would be refused. */
  requireFolder(): this {
    if (this.#folders.length > 0) return this;
    throw invalid(this.#element, `<${this.#element.name}> is computed, and could name any file.`, HINT);
  }

  /** Gives the widest folder that holds the spot. No link may lead out of that. */
  admit({ server, path }: Spot): string {
    const holding = this.#folders.filter((folder) => folder.server === server && isInside(folder.path, path));
    const [widest] = holding.toSorted((left, right) => left.path.length - right.path.length);
    if (widest) return widest.path;
    throw this.#refusal(`gives ${server === "file:" ? "" : server.slice(0, -1)}${path}, outside its folders.`, HINT);
  }

  /** A name that a message has left empty must not take away the folder that stands before it. */
  requireName({ server, path }: Spot, written: string): void {
    const isParent = (folder: Spot): boolean => folder.server === server && folder.path === path;
    const { text } = this.#element;
    const endsInName = EXPRESSION_AFTER_SLASH.test(text) && !SLASH_AT_END.test(text);
    const lacksLastName = endsInName && /\/\.?$/.test(written);
    if (lacksLastName || this.#parents.some(isParent)) throw this.#refusal(`has no name after the folder ${path}.`);
  }

  #refusal(cause: string, hint?: string): Error {
    return permanent(new Problem("FILE_NAME_REFUSED", { message: `<${this.#element.name}> ${cause}`, hint }));
  }
}
