// file.listFiles and file.checkExist
import { basename, dirname } from "node:path/posix";
import { choice, integer, type Values } from "caravanserai";
import type { Found } from "caravanserai/camel-file";
import { optionalFlag, optionalText, requiredText } from "../../read/values.ts";
import { fileOperation, RETRIES } from "./operation.ts";
import { RESULT_PLACE, type Fields } from "./results.ts";
import { checkPatterns, contentTypeOf, everythingIn, existing, filterOf, FILTERS } from "./selection.ts";

const OPTIONS = {
  directoryPath: requiredText("The folder to list."),
  matchingPattern: optionalText,
  recursive: optionalFlag,
  subDirectoryMaxDepth: integer({ doc: "", min: -1, default: -1 }),
  responseFormat: choice(["Hierarchical", "Flat"], { doc: "", default: "Hierarchical" }),
  sortingAttribute: choice(["Name", "Size", "LastModifiedTime"], { doc: "", default: "Name" }),
  sortingOrder: choice(["Ascending", "Descending"], { doc: "", default: "Ascending" }),
  appendFileAttributes: optionalFlag,
  ...FILTERS,
  ...RETRIES,
};

/** Each folder's entries, in order. */
type Tree = ReadonlyMap<string, readonly Found[]>;

function treeOf(entries: readonly Found[], { sortingAttribute, sortingOrder }: Values<typeof OPTIONS>): Tree {
  const rank = ({ size, modified }: Found): number =>
    ({ Name: 0, Size: size, LastModifiedTime: modified })[sortingAttribute];
  const sorted = entries.toSorted((left, right) => rank(left) - rank(right));
  const tree = new Map<string, Found[]>();
  for (const entry of sortingOrder === "Ascending" ? sorted : sorted.toReversed()) {
    const folder = dirname(entry.path);
    if (!tree.has(folder)) tree.set(folder, []);
    tree.get(folder)!.push(entry);
  }
  return tree;
}

function attributesOf(file: Found): Fields {
  const contentType = contentTypeOf(file) ?? null;
  return { size: file.size, lastModifiedTime: Math.floor(file.modified), contentType, contentEncoding: null };
}

function flat(tree: Tree, folder: string, withAttributes: boolean): Fields[] {
  return (tree.get(folder) ?? []).flatMap((entry) => {
    if (!entry.isFile) return flat(tree, entry.path, withAttributes);
    return { name: basename(entry.path), path: entry.path, ...(withAttributes && attributesOf(entry)) };
  });
}

function hierarchical(tree: Tree, folder: string, withAttributes: boolean, depth: number): Fields {
  const entries = tree.get(folder) ?? [];
  const file = entries
    .filter(({ isFile }) => isFile)
    .map((entry) => (withAttributes ? { name: basename(entry.path), ...attributesOf(entry) } : basename(entry.path)));
  const directory = entries
    .filter(({ isFile }) => !isFile && depth > 1)
    .map(({ path }) => hierarchical(tree, path, withAttributes, depth - 1));
  return { name: basename(folder), ...(file.length > 0 && { file }), ...(directory.length > 0 && { directory }) };
}

export const listFiles = fileOperation({
  name: "listFiles",
  options: OPTIONS,
  check: checkPatterns,
  async run({ files, values, done }) {
    const { path } = await existing(files, values.directoryPath, "folder");
    const deepest = values.subDirectoryMaxDepth < 0 ? Infinity : values.subDirectoryMaxDepth + 1;
    const depth = values.recursive ? deepest : 1;
    const wanted = filterOf(values, values.matchingPattern);
    const all = await everythingIn(files, path, depth);
    const tree = treeOf(
      all.filter((entry) => !entry.isFile || (wanted?.(entry) ?? true)),
      values,
    );
    if (values.responseFormat === "Flat")
      return done({ files: { files: flat(tree, path, values.appendFileAttributes) } });
    return done({ directory: hierarchical(tree, path, values.appendFileAttributes, depth) });
  },
});

export const checkExist = fileOperation({
  name: "checkExist",
  options: { path: requiredText("The file or folder."), ...RESULT_PLACE },
  async run({ files, values, done }) {
    const found = await files.find(await files.locate(values.path));
    return done({ fileExists: found !== undefined });
  },
});
