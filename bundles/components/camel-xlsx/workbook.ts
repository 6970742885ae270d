// What the cells of a sheet refer to: the list of sheets, the shared strings, and the formats of numbers.
import { posix } from "node:path";
import type { ZipArchive, ZipEntry } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { parseWithinBudget } from "caravanserai/values";
import { numberForm, type NumberForm } from "./numbers.ts";
import { localName, readPart, RichText, unescaped, unreadableWorkbook } from "./parts.ts";

export const SAVE_AS_XLSX = "Save it as an Excel workbook (.xlsx).";

export interface SheetPlace {
  readonly name: string;
  readonly isHidden: boolean;
  /** The name of its entry in the archive. */
  readonly part: string;
}

export interface Workbook {
  readonly file: string;
  readonly sheets: readonly SheetPlace[];
  readonly strings: readonly string[];
  /** By a cell's style. */
  readonly forms: readonly NumberForm[];
  readonly from1904: boolean;
}

interface Relation {
  readonly id: string;
  /** The last word of its type, which the strict and the usual form of the standard share. */
  readonly type: string;
  readonly part: string;
}

/** Names of parts ignore letter case. */
export function findPart({ entries }: ZipArchive, part: string | undefined): ZipEntry | undefined {
  const wanted = part?.toLowerCase();
  return entries.find(({ name }) => name.toLowerCase() === wanted);
}

async function relationsOf(archive: ZipArchive, owner: string, file: string): Promise<Relation[]> {
  const folder = posix.dirname(owner);
  const entry = findPart(archive, posix.join(folder, "_rels", `${posix.basename(owner)}.rels`));
  const relations: Relation[] = [];
  if (!entry) return relations;
  await readPart(entry, file, {
    open(name, { Id: id = "", Type: type = "", Target: target = "" }) {
      if (name !== "Relationship") return;
      relations.push({ id, type: posix.basename(type), part: posix.resolve("/", folder, target).slice(1) });
    },
  });
  return relations;
}

async function readStrings(entry: ZipEntry, file: string): Promise<string[]> {
  const strings: string[] = [];
  const rich = new RichText();
  await readPart(entry, file, {
    open: (name) => rich.open(name),
    text: (text) => rich.add(text),
    close(name) {
      rich.close(name);
      if (name === "si") strings.push(rich.take());
    },
  });
  return strings;
}

async function readForms(entry: ZipEntry, file: string): Promise<NumberForm[]> {
  const codes = new Map<number, string | undefined>();
  const ids: number[] = [];
  let list = "";
  await readPart(entry, file, {
    open(name, { numFmtId = "0", formatCode }) {
      if (name === "numFmts" || name === "cellXfs") list = name;
      if (name === "numFmt" && list === "numFmts") codes.set(Number(numFmtId), formatCode);
      if (name === "xf" && list === "cellXfs") ids.push(Number(numFmtId));
    },
    close(name) {
      if (name === list) list = "";
    },
  });
  return ids.map((id) => numberForm(id, codes.get(id)));
}

async function mainPart(archive: ZipArchive, file: string): Promise<ZipEntry> {
  const part = (await relationsOf(archive, "", file)).find(({ type }) => type === "officeDocument")?.part;
  const entry = findPart(archive, part);
  if (entry?.name.endsWith(".bin")) throw unreadableWorkbook(file, "it is a binary workbook (.xlsb)", SAVE_AS_XLSX);
  if (entry) return entry;
  if (findPart(archive, "content.xml")) throw unreadableWorkbook(file, "it is an OpenDocument file", SAVE_AS_XLSX);
  throw unreadableWorkbook(file, "it is a zip archive of other files", "Unmarshal it as zipFile first.");
}

/** `x` is charged for the shared strings, which are held whole. */
export async function readWorkbook(archive: ZipArchive, file: string, x: Exchange): Promise<Workbook> {
  const main = await mainPart(archive, file);
  const relations = await relationsOf(archive, main.name, file);
  const sheets: SheetPlace[] = [];
  let from1904 = false;
  await readPart(main, file, {
    open(name, attributes) {
      if (name === "workbookPr") from1904 ||= attributes.date1904 === "1" || attributes.date1904 === "true";
      if (name !== "sheet") return;
      const [, id] = Object.entries(attributes).find(([key]) => localName(key) === "id") ?? [];
      const part = relations.find((relation) => relation.id === id && relation.type === "worksheet")?.part;
      const isHidden = (attributes.state ?? "visible") !== "visible";
      if (part !== undefined) sheets.push({ name: unescaped(attributes.name ?? ""), isHidden, part });
    },
  });
  if (sheets.length === 0) throw unreadableWorkbook(file, "it has no sheet", SAVE_AS_XLSX);
  const related = (type: string): ZipEntry | undefined =>
    findPart(archive, relations.find((relation) => relation.type === type)?.part);
  const styles = related("styles");
  const shared = related("sharedStrings");
  const size = { subject: `The text in ${file}`, bytes: shared?.size ?? 0, weight: 1 };
  const strings = shared ? await parseWithinBudget(x, size, () => readStrings(shared, file)) : [];
  return { file, sheets, strings, forms: styles ? await readForms(styles, file) : [], from1904 };
}
