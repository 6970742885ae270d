// file.splitFile and file.mergeFiles
import { basename } from "node:path/posix";
import { choice, integer } from "caravanserai";
import type { Found } from "caravanserai/camel-file";
import { budget } from "caravanserai/internal";
import { detached } from "caravanserai/soap";
import { decodeText, keepStream, parseWithinBudget, toBytes, XML_WEIGHT } from "caravanserai/values";
import { compileXPath, parseDocument, XmlNode } from "caravanserai/xml";
import { nodesOf } from "../../message/expressions.ts";
import { invalid } from "../../read/elements.ts";
import { optionalText, requiredText } from "../../read/values.ts";
import { bytesOf } from "./archives.ts";
import { failure, fileOperation, type Call } from "./operation.ts";
import {
  checkPatterns,
  existing,
  filterOf,
  FILTERS,
  MOST_FILES,
  requireSettled,
  settled,
  SIZE_CHECK,
} from "./selection.ts";

const NEEDS = { "Chunk Size": "chunkSize", "Line Count": "lineCount", "XPATH Expression": "xpathExpression" } as const;

const SPLITTING = {
  sourceFilePath: requiredText("The file to split."),
  targetDirectory: requiredText("The folder of the parts."),
  splitMode: choice(["Chunk Size", "Line Count", "XPATH Expression"], { doc: "How to split.", required: true }),
  chunkSize: integer({ doc: "", min: 0 }),
  lineCount: integer({ doc: "", min: 0 }),
  xpathExpression: optionalText,
  ...SIZE_CHECK,
};

type Part = readonly [name: string, content: Buffer | string];

/** Cuts after every `count` lines or bytes. */
async function* pieces(chunks: AsyncIterable<Buffer>, count: number, byLines: boolean): AsyncIterable<Buffer> {
  let held: Buffer[] = [];
  let size = 0;
  let lacking = count;
  for await (let chunk of chunks) {
    while (chunk.length > 0) {
      let end = byLines ? 0 : Math.min(lacking, chunk.length);
      lacking -= end;
      while (byLines && lacking > 0 && end < chunk.length) {
        const lineBreak = chunk.indexOf("\n", end);
        end = lineBreak < 0 ? chunk.length : lineBreak + 1;
        if (lineBreak >= 0) lacking--;
      }
      held.push(chunk.subarray(0, end));
      size += end;
      budget.checkWhole(size, "A part of the file");
      chunk = chunk.subarray(end);
      if (lacking > 0) continue;
      yield Buffer.concat(held);
      held = [];
      size = 0;
      lacking = count;
    }
  }
  if (size > 0) yield Buffer.concat(held);
}

/** Each element goes into a file of its own, inside an element named as its parent. */
async function* xmlParts({ x, files, values }: Call<typeof SPLITTING>, file: Found): AsyncIterable<Part> {
  const text = decodeText(toBytes(await files.content(file)), undefined, file.path);
  const weight = { subject: file.path, bytes: text.length, weight: XML_WEIGHT };
  const document = parseWithinBudget(x, weight, () => parseDocument(text, file.path));
  const selected = nodesOf(compileXPath(values.xpathExpression!, {}).evaluate(document, undefined));
  for (const [index, node] of selected.entries()) {
    const { kind, qualifiedName, namespace } = node.parent ?? node;
    if (node.kind !== "element" || kind !== "element")
      throw failure("INVALID_CONFIGURATION", "<xpathExpression> must select elements below the root.");
    const part = XmlNode.element(qualifiedName, namespace, detached(node));
    yield [`${qualifiedName}${index + 1}.xml`, `<?xml version="1.0" encoding="UTF-8"?>\n${part.toString()}\n`];
  }
}

async function* partsOf(call: Call<typeof SPLITTING>, file: Found): AsyncIterable<Part> {
  const needed = NEEDS[call.values.splitMode];
  const measure = call.values[needed];
  if (!measure) throw failure("INVALID_CONFIGURATION", `<file.splitFile> needs a <${needed}>.`);
  if (typeof measure === "string") return yield* xmlParts(call, file);
  const [stem, extension] = basename(file.path).split(".");
  let index = 0;
  for await (const piece of pieces(bytesOf(call.files, [file]), measure, needed === "lineCount"))
    yield [`${stem}${index++}${extension === undefined ? "" : `.${extension}`}`, piece];
}

export const splitFile = fileOperation({
  name: "splitFile",
  options: SPLITTING,
  check({ parameters }) {
    const [, needed] = Object.entries(NEEDS).find(([mode]) => mode === parameters.literal("splitMode")) ?? [];
    if (needed && !parameters.has(needed)) throw invalid(parameters.element, `<file.splitFile> needs a <${needed}>.`);
    compileXPath(parameters.literal("xpathExpression") ?? "/", { at: parameters.at("xpathExpression").at });
  },
  async run(call) {
    const { files, values } = call;
    const source = await requireSettled(call, await existing(files, values.sourceFilePath, "file"));
    const folder = await files.locate(values.targetDirectory);
    let numberOfSplits = 0;
    for await (const [name, content] of partsOf(call, source)) {
      if (++numberOfSplits > MOST_FILES) throw new Error(`${source.path} has more than ${MOST_FILES} parts.`);
      await files.write(await files.locate(name, folder), content, { fileExist: "Override" });
    }
    return call.done({ numberOfSplits });
  },
});

export const mergeFiles = fileOperation({
  name: "mergeFiles",
  options: {
    sourceDirectoryPath: requiredText("The folder of the parts."),
    targetFilePath: requiredText("The file to write."),
    filePattern: optionalText,
    writeMode: choice(["Overwrite", "Append"], { doc: "", default: "Append" }),
    ...FILTERS,
    ...SIZE_CHECK,
  },
  check: checkPatterns,
  async run(call) {
    const { x, files, values } = call;
    const folder = await existing(files, values.sourceDirectoryPath, "folder");
    const target = await files.locate(values.targetFilePath);
    const wanted = filterOf(values, values.filePattern);
    const children = (await files.children(folder.path)).filter(({ isFile, size }) => isFile && size > 0);
    const chosen = children.filter((child) => child.path !== target && (wanted?.(child) ?? true));
    // By number, so that the parts of a split come together again: part10 follows part9.
    const byNumber = new Intl.Collator("en", { numeric: true });
    const parts = (await settled(call, chosen)).toSorted((left, right) => byNumber.compare(left.path, right.path));
    const content = await keepStream(bytesOf(files, parts), x);
    const fileExist = values.writeMode === "Append" ? "Append" : "Override";
    await files.exclusively(target, () => files.write(target, content, { fileExist }));
    const totalWrittenBytes = Buffer.isBuffer(content) ? content.length : content.size;
    return call.done({ detail: { numberOfMergedFiles: parts.length, totalWrittenBytes } });
  },
});
