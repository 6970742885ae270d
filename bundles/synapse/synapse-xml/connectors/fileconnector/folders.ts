// The operations of the file connector's versions 2 and 3 that work on folders and archives, also between servers.
import { basename, dirname, extname, join, relative } from "node:path/posix";
import { flag } from "caravanserai";
import type { Found } from "caravanserai/camel-file";
import { appendAll, XmlNode } from "caravanserai/xml";
import { optionalFlag, optionalText, requiredText } from "../../read/values.ts";
import type { Operation } from "../connector.ts";
import { namesIn, packed, unpackInto, type Place } from "../file/archives.ts";
import { everythingIn, nameFilter } from "../file/selection.ts";
import { addressedOperation, type Call } from "./operation.ts";

const NAMESPACE = "http://org.wso2.esbconnectors.FileConnector";
const BOTH = ["source", "destination"] as const;
const REPLACING = { fileExist: "Override" } as const;
const DEPTH = { includeSubDirectories: flag({ doc: "", default: true }) };
const TRANSFER = { ...DEPTH, filePattern: optionalText, includeParentDirectory: optionalFlag };

function listOf(names: readonly string[]): XmlNode {
  const elements = names.map((name) => XmlNode.element("ns:file", NAMESPACE, name));
  return appendAll(XmlNode.element("ns:result", NAMESPACE), elements);
}

/** The file itself, or the folder with what it holds. */
async function treeAt({ files }: Place, top: Found, isDeep: boolean): Promise<Found[]> {
  return top.isFile ? [top] : [top, ...(await everythingIn(files, top.path, isDeep ? Infinity : 1))];
}

async function removeEmptied({ files }: Place, tree: readonly Found[], isDeep: boolean): Promise<void> {
  for (const folder of (isDeep ? tree : tree.slice(0, 1)).toReversed())
    if (!folder.isFile && (await files.store.list(folder.path)).length === 0) await files.remove(folder);
}

/** As in WSO2, the files of all subfolders go into the one folder, unless `includeParentDirectory` is set. */
async function targetsOf(
  call: Call<typeof TRANSFER>,
  tree: readonly Found[],
  target: Place,
): Promise<Map<string, Found>> {
  const { values, path } = call;
  const wanted = nameFilter(values.filePattern);
  const targets = new Map<string, Found>();
  for (const file of tree.filter((entry) => entry.isFile && wanted(entry))) {
    const name = values.includeParentDirectory ? relative(dirname(path), file.path) : basename(file.path);
    const to = await target.files.locate(name, target.path);
    if (targets.has(to)) throw new Error(`${targets.get(to)!.path} and ${file.path} would both become ${to}.`);
    targets.set(to, file);
  }
  return targets;
}

async function moveFile({ files }: Place, file: Found, target: Place, to: string): Promise<void> {
  if (files.store.prefix !== target.files.store.prefix) {
    await target.files.write(to, await files.content(file), REPLACING);
    return files.remove(file);
  }
  await files.makeFolder(dirname(to));
  return files.move(file.path, to, true);
}

const copy = addressedOperation(BOTH, TRANSFER, async (call) => {
  const source = await call.files.find(call.path);
  if (!source) return false;
  const tree = await treeAt(call, source, call.values.includeSubDirectories);
  await call.inDestination(async (target) => {
    for (const [to, file] of await targetsOf(call, tree, target))
      await target.files.write(to, await call.files.content(file), REPLACING);
  });
  return true;
});

const move = addressedOperation(BOTH, TRANSFER, async (call) => {
  const { includeSubDirectories, includeParentDirectory } = call.values;
  const source = await call.files.find(call.path);
  if (!source) return false;
  const tree = await treeAt(call, source, includeSubDirectories);
  await call.inDestination(async (target) => {
    // A destination with an extension is the file's new name.
    const named = extname(target.path) === "" ? join(target.path, basename(source.path)) : target.path;
    const targets = source.isFile ? new Map([[named, source]]) : await targetsOf(call, tree, target);
    for (const [to, file] of targets) await moveFile(call, file, target, to);
  });
  if (includeParentDirectory) await removeEmptied(call, tree, includeSubDirectories);
  return true;
});

const remove = addressedOperation(
  ["source"],
  { ...DEPTH, filePattern: optionalText, deleteContainerFolders: flag({ doc: "", default: true }) },
  async (call) => {
    const { files, path, values } = call;
    const top = await files.find(path);
    if (!top) return false;
    if (path === files.root) throw new Error(`${files.store.prefix}${path} is the top folder, and is not deleted.`);
    const wanted = nameFilter(top.isFile || values.filePattern === "*" ? undefined : values.filePattern);
    const tree = await treeAt(call, top, values.includeSubDirectories);
    for (const file of tree.filter((entry) => entry.isFile && wanted(entry))) await files.remove(file);
    if (values.deleteContainerFolders) await removeEmptied(call, tree, values.includeSubDirectories);
    return true;
  },
);

const search = addressedOperation(
  ["source"],
  { filePattern: requiredText("A regular expression for the names."), recursiveSearch: optionalFlag },
  async (call) => {
    const top = await call.files.find(call.path);
    const tree = top && (await treeAt(call, top, call.values.recursiveSearch));
    const wanted = nameFilter(call.values.filePattern);
    return tree && listOf(tree.filter((entry) => entry.isFile && wanted(entry)).map(({ path }) => path));
  },
);

const archives = addressedOperation(BOTH, DEPTH, async (call) => {
  const { x, files, path, values } = call;
  const source = await files.find(path);
  if (!source) return false;
  const tree = await treeAt(call, source, values.includeSubDirectories);
  await call.inDestination(async (target) => {
    const chosen = tree.filter((entry) => entry.isFile && entry.path !== target.path);
    await target.files.write(target.path, await packed(x, files, source, chosen), REPLACING);
  });
  return true;
});

const unzip = addressedOperation(BOTH, {}, async ({ x, files, path, inDestination }) => {
  const source = await files.find(path);
  if (source) await inDestination((target) => unpackInto(x, files, source, target));
  return source !== undefined;
});

const listFileZip = addressedOperation(["source"], {}, async ({ files, path }) => {
  const source = await files.find(path);
  return source && listOf(await namesIn(files, source));
});

export const folderOperations: Record<string, Operation> = {
  copy,
  move,
  delete: remove,
  search,
  archives,
  unzip,
  listFileZip,
};
