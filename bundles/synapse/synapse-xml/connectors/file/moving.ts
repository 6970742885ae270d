// The operations that copy, move, rename, make and delete files and folders.
import { basename, dirname, relative } from "node:path/posix";
import type { Found, Workspace } from "caravanserai/camel-file";
import { isInside } from "caravanserai/internal";
import { optionalFlag, optionalText, requiredText } from "../../read/values.ts";
import { failure, fileOperation, RETRIES, type Call } from "./operation.ts";
import {
  checkPatterns,
  everythingIn,
  existing,
  filterOf,
  FILTERS,
  requireSettled,
  settled,
  SIZE_CHECK,
  type Filter,
} from "./selection.ts";

const TRANSFER = {
  sourcePath: requiredText("The file or folder."),
  targetPath: requiredText("The folder to put it in."),
  includeParent: optionalFlag,
  overwrite: optionalFlag,
  renameTo: optionalText,
  ...FILTERS,
  ...SIZE_CHECK,
};

type Transfer = readonly [from: Found, to: string];

/** A name that a message has left empty must not take the whole folder away. */
function requireBelowRoot(files: Workspace, { path }: Found): void {
  if (path === files.root) throw failure("ILLEGAL_PATH", `${path} is the connection's own folder.`);
}

async function requireFree(files: Workspace, path: string): Promise<void> {
  if (await files.find(path)) throw failure("FILE_ALREADY_EXISTS", `${path} exists already, and overwrite is off.`);
}

async function transfersOf(call: Call<typeof TRANSFER>, source: Found, wanted?: Filter): Promise<Transfer[]> {
  const { files, values } = call;
  const folder = await files.locate(values.targetPath);
  const keepsName = source.isFile || values.includeParent;
  const target = keepsName ? await files.locate(values.renameTo ?? basename(source.path), folder) : folder;
  if (source.isFile) return [[await requireSettled(call, source), target]];
  const all = [source, ...(await everythingIn(files, source.path))];
  // A target inside the source, such as its archive folder, is not part of what goes there.
  const outside = all.filter(({ path }) => !isInside(source.path, target) || !isInside(target, path));
  const chosen = await settled(call, wanted ? outside.filter((entry) => entry.isFile && wanted(entry)) : outside);
  const transfers: Transfer[] = [];
  for (const entry of chosen) transfers.push([entry, await files.locate(relative(source.path, entry.path), target)]);
  return transfers;
}

/** Every name is checked before the first file is touched. */
async function planned(call: Call<typeof TRANSFER>, source: Found, wanted?: Filter): Promise<Transfer[]> {
  const transfers = await transfersOf(call, source, wanted);
  for (const [from, to] of transfers) if (from.isFile && !call.values.overwrite) await requireFree(call.files, to);
  return transfers;
}

export const copy = fileOperation({
  name: "copyFiles",
  options: { ...TRANSFER, sourceFilePattern: optionalText, ...RETRIES },
  check: checkPatterns,
  async run(call) {
    const { files, values } = call;
    const source = await existing(files, values.sourcePath);
    const wanted = filterOf(values, values.sourceFilePattern);
    if (source.isFile && wanted?.(source) === false) return call.done();
    const fileExist = values.overwrite ? "Override" : "Fail";
    for (const [from, to] of await planned(call, source, wanted))
      await (from.isFile ? files.write(to, await files.content(from), { fileExist }) : files.makeFolder(to));
    return call.done();
  },
});

export const move = fileOperation({
  name: "moveFiles",
  takesAway: "sourcePath",
  options: {
    ...TRANSFER,
    filePattern: optionalText,
    createParentDirectories: optionalFlag,
    // A move from one disk to another is found out by itself.
    isSourceMounted: optionalFlag,
    isTargetMounted: optionalFlag,
  },
  check: checkPatterns,
  async run(call) {
    const { files, values } = call;
    const source = await files.find(await files.locate(values.sourcePath));
    if (!source) throw new Error(`${values.sourcePath} does not exist.`);
    const wanted = filterOf(values, values.filePattern);
    if (!wanted) requireBelowRoot(files, source);
    if (!values.createParentDirectories && !(await files.find(await files.locate(values.targetPath))))
      throw new Error(`The folder ${values.targetPath} does not exist, and createParentDirectories is off.`);
    const transfers = await planned(call, source, wanted);
    for (const [from, to] of transfers) {
      await files.makeFolder(from.isFile ? dirname(to) : to);
      if (from.isFile) await files.move(from.path, to, values.overwrite);
    }
    for (const [from] of transfers.toReversed())
      if (!from.isFile && (await files.store.list(from.path)).length === 0) await files.remove(from);
    return call.done();
  },
});

export const rename = fileOperation({
  name: "renameFile",
  takesAway: "path",
  options: {
    path: requiredText("The file or folder."),
    renameTo: requiredText("Its new name."),
    overwrite: optionalFlag,
    ...SIZE_CHECK,
  },
  async run(call) {
    const { files, values } = call;
    const source = await requireSettled(call, await existing(files, values.path));
    requireBelowRoot(files, source);
    const target = await files.locate(values.renameTo, dirname(source.path));
    if (!values.overwrite) await requireFree(files, target);
    // A rename that must not replace is made with a link, which a folder cannot have.
    await files.move(source.path, target, values.overwrite || !source.isFile);
    return call.done();
  },
});

async function deleteWhole(files: Workspace, folder: Found): Promise<number> {
  let count = 1;
  for (const { name, kind } of await files.store.list(folder.path)) {
    // A link is removed, and never followed.
    const entry = { ...folder, path: `${folder.path}/${name}`, isFile: kind !== "folder" };
    if (entry.isFile) await files.remove(entry);
    count += entry.isFile ? 1 : await deleteWhole(files, entry);
  }
  await files.remove(folder);
  return count;
}

export const remove = fileOperation({
  name: "deleteFile",
  takesAway: "path",
  options: { path: requiredText("The file or folder."), matchingPattern: optionalText, ...FILTERS, ...RETRIES },
  check: checkPatterns,
  async run({ files, values, done }) {
    const found = await files.find(await files.locate(values.path));
    if (!found) throw new Error(`${values.path} does not exist.`);
    if (found.isFile) {
      await files.remove(found);
      return done();
    }
    const wanted = filterOf(values, values.matchingPattern);
    if (!wanted) {
      requireBelowRoot(files, found);
      return done({ numOfDeletedFiles: await deleteWhole(files, found) });
    }
    const chosen = (await files.children(found.path)).filter((child) => child.isFile && wanted(child));
    for (const file of chosen) await files.remove(file);
    return done({ numOfDeletedFiles: chosen.length });
  },
});

export const createDirectory = fileOperation({
  name: "createDirectory",
  // As in WSO2, missing parents are made with or without autoCreate.
  options: { directoryPath: requiredText("The folder."), permissions: optionalText, autoCreate: optionalFlag },
  async run({ files, values: { directoryPath, permissions }, done }) {
    if (permissions !== undefined && !/^0?[0-7]{3}$/.test(permissions))
      throw failure("INVALID_CONFIGURATION", `<permissions> must be three octal digits, not "${permissions}".`);
    const path = await files.locate(directoryPath);
    await files.makeFolder(dirname(path));
    await files.makeFolder(path, permissions === undefined ? undefined : Number.parseInt(permissions, 8));
    return done();
  },
});
