import { randomUUID } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path/posix";
import { KeyedMutex, messageOf } from "caravanserai/internal";
import { awaitClaim, isOutage, toText, type Evaluator, type RunningSite, type Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { contentMaker, notWritten } from "./content.ts";
import { flushAtCommit } from "./flushes.ts";
import {
  Destination,
  doneFileFor,
  fileAt,
  isBelow,
  isTemplate,
  leavesFolder,
  moveKeepingBoth,
  staysInside,
} from "./names.ts";
import type { FileOptions } from "./options.ts";
import { checkDoneFileName, refuseOption } from "./plan.ts";
import { SplitParts } from "./split-parts.ts";
import { classify, codeOf, type Content, type Creation, type FileInfo, type Folder, type Store } from "./store.ts";

const NOTHING = Buffer.alloc(0);
/** Writes to one name follow each other, so that appends never interleave. */
const writers = new KeyedMutex();

/** A file that is renamed into place from a random name is whole, whoever else writes it at that moment. */
export function staysHiddenUntilWhole({ fileExist, writeInPlace, tempPrefix, tempFileName }: FileOptions): boolean {
  return fileExist === "Override" && !writeInPlace && (tempPrefix ?? tempFileName) === undefined;
}

async function awaitTurn(x: Exchange): Promise<void> {
  const { turn } = x.unit;
  if (!turn) return;
  await turn.awaited;
  if (x.unit.aborted) throw x.signal.reason;
}

function explainRenaming(error: unknown): never {
  if (!["EACCES", "ENOTSUP", "EFAILED"].includes(codeOf(error)!)) throw error;
  const message = `The file was written under a temporary name, and cannot be renamed: ${messageOf(error)}`;
  throw notWritten(message, "Where renaming is not allowed, set writeInPlace=true.");
}

function modeOf(option: string, written: string | undefined): number | undefined {
  if (written !== undefined && !/^0?[0-7]{3}$/.test(written))
    refuseOption(`"${option}" must be three octal digits such as 640, not "${written}".`);
  return written === undefined ? undefined : parseInt(written, 8);
}

/** Checks a writing endpoint's options, and gives the function that writes a message into a folder. */
export async function planWriting(
  options: FileOptions,
  written: ReadonlySet<string>,
  site: Site,
): Promise<(folder: Folder, x: Exchange) => Promise<void>> {
  const { fileExist, forceWrites, writeInPlace } = options;
  if ((fileExist === "Move") !== (options.moveExisting !== undefined))
    refuseOption('"fileExist=Move" and "moveExisting" go together.');
  const namesTemporary = (options.tempPrefix ?? options.tempFileName) !== undefined;
  if (namesTemporary && (fileExist === "Append" || writeInPlace)) {
    refuseOption(
      `"${writeInPlace ? "writeInPlace" : "fileExist=Append"}" writes in place, and takes no temporary name.`,
    );
  }
  checkDoneFileName(options.doneFileName);
  const mode = modeOf("chmod", options.chmod);
  const folderMode = modeOf("chmodDirectory", options.chmodDirectory);
  const template = (text: string | undefined): Evaluator | undefined => {
    if (text === undefined) return undefined;
    return isTemplate(text) ? site.simple(text) : () => text;
  };
  const fileName = template(options.fileName);
  const tempFileName = template(options.tempFileName);
  const [moveExisting, temporaryPlace] = [options.moveExisting, options.tempFileName].map((place) =>
    place ? new Destination(place, site) : undefined,
  );
  const contentOf = contentMaker(options);
  const splitParts = written.has("fileExist") ? undefined : new SplitParts();

  function nameOf(x: Exchange): string {
    const overruling = x.headers.get("CamelOverruleFileName");
    x.headers.delete("CamelOverruleFileName");
    const name = toText(
      overruling ?? (fileName ? (fileName(x) ?? "") : (x.headers.get("CamelFileName") ?? `ID-${randomUUID()}`)),
    );
    return options.flatten ? basename(name) : name;
  }

  async function pathOf(store: Store, root: string, name: string): Promise<string> {
    const path = resolve(root, name);
    const isName = name !== "" && !name.endsWith("/") && !name.includes("\0");
    if (
      isName &&
      (!options.jailStartingDirectory || (isBelow(root, path) && (await staysInside(store, root, dirname(path)))))
    )
      return path;
    throw leavesFolder(name, store.prefix + root);
  }

  /** Most writes find their folder there, so it is made only after one has missed it. */
  async function inFolder(store: Store, path: string, write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
      if (!options.autoCreate)
        throw notWritten(`The folder ${store.prefix}${dirname(path)} does not exist, and autoCreate is off.`);
      await store.makeFolder(dirname(path), folderMode);
      await write();
    }
  }

  function temporaryFor(root: string, path: string, x: Exchange): string {
    if (options.tempPrefix !== undefined) return resolve(dirname(path), options.tempPrefix + basename(path));
    if (!tempFileName) return join(dirname(path), `.${randomUUID()}.tmp`);
    const named = x.copy();
    named.headers.set("CamelFileName", basename(path));
    named.headers.set("CamelFileNameOnly", basename(path));
    const name = toText(tempFileName(named));
    const temporary = resolve(dirname(path), name);
    if (
      temporary !== path &&
      (isBelow(root, temporary) || temporaryPlace!.allows({ root: dirname(path), path }, temporary))
    )
      return temporary;
    throw leavesFolder(name, root);
  }

  /** An account that may only upload is not told what is there. */
  function existing(store: Store, path: string): Promise<FileInfo | undefined> {
    return store.stat(path).catch((error: unknown) => {
      if (isOutage(error)) throw error;
      return undefined;
    });
  }

  async function create(store: Store, path: string, content: Content, how: Creation, x: Exchange): Promise<void> {
    await inFolder(store, path, () => store.create(path, content, how));
    const modified = Number(x.headers.get("CamelFileLastModified") ?? NaN);
    if (options.keepLastModified && Number.isFinite(modified)) await store.setModified(path, modified);
  }

  async function replace(store: Store, root: string, path: string, content: Content, x: Exchange): Promise<void> {
    const keepsOld = fileExist === "Fail" || fileExist === "Ignore";
    const old = keepsOld ? undefined : await existing(store, path);
    const how = { flush: forceWrites, access: mode === undefined ? old?.access : { mode } };
    const moveOldAway = async (): Promise<void> => {
      if (old && moveExisting) await moveKeepingBoth(store, path, moveExisting.pathFor(fileAt(root, path, old), x));
    };
    const temporary = writeInPlace ? undefined : temporaryFor(root, path, x);
    try {
      if (temporary === undefined) {
        await moveOldAway();
        return await create(store, path, content, { ...how, overwrite: !keepsOld }, x);
      }
      // A process that died may have left a file under a name that is not random.
      if (namesTemporary) await store.remove(temporary);
      await create(store, temporary, content, how, x);
      await moveOldAway();
      await awaitTurn(x);
      await inFolder(store, path, () => store.rename(temporary, path, !keepsOld)).catch(explainRenaming);
    } catch (error) {
      if (temporary !== undefined) await store.remove(temporary).catch(() => undefined);
      if (!keepsOld || codeOf(error) !== "EEXIST") throw error;
      if (fileExist === "Fail") throw notWritten(`${store.prefix}${path} exists already, and fileExist is Fail.`);
    }
  }

  async function write(store: Store, root: string, path: string, x: Exchange): Promise<void> {
    if (fileExist === "Ignore" && (await store.stat(path))) return;
    const content = contentOf(x, store.prefix + path);
    splitParts?.claim(store.prefix + path, x);
    await (fileExist === "Append"
      ? inFolder(store, path, () => store.append(path, content, mode))
      : replace(store, root, path, content, x));
    if (options.doneFileName !== undefined) await store.append(doneFileFor(options.doneFileName, path), NOTHING, mode);
    if (!forceWrites) return;
    if (fileExist === "Append") flushAtCommit(x, store, path);
    flushAtCommit(x, store, dirname(path));
  }

  const canCollide = !staysHiddenUntilWhole(options);

  async function writeAmongWorkers(store: Store, root: string, path: string, x: Exchange): Promise<void> {
    const release = await awaitClaim((site as RunningSite).ctx, `writing ${store.prefix}${path}`);
    await write(store, root, path, x).finally(release);
  }

  return async (folder, x) => {
    const { store } = folder;
    const root = await folder.root();
    const path = await pathOf(store, root, nameOf(x));
    try {
      // A message that is ahead of its turn must not hold the name, which an earlier one may yet need.
      if (x.unit.turn?.awaited) await write(store, root, path, x);
      else await writers.run(store.prefix + path, () => (canCollide ? writeAmongWorkers : write)(store, root, path, x));
    } catch (error) {
      throw classify(error, store.prefix + root);
    }
    x.headers.set("CamelFileNameProduced", path);
  };
}
