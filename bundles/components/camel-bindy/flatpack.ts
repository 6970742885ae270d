// Fixed width as Flatpack's PZMAP files describe it: columns of text, and kinds of record that an indicator tells apart.
import { readFileSync } from "node:fs";
import { flag, Problem, text, type Values } from "caravanserai";
import { dataFormat, JAVA_CLASSES, NO_CONTENT_TYPE, noEffect, refused, type Site } from "caravanserai/camel-core";
import { csvOptions, folded, rowGiver, writtenText, type PieceReader, type TableName } from "caravanserai/camel-csv";
import { keysInOrder } from "caravanserai/json";
import { bodyName, COLUMN_NAMES, decodeText, isRow } from "caravanserai/values";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import { FixedRecord } from "./fixed-record.ts";
import { fixedName, lineReader } from "./fixed.ts";
import { fixedLayout, invalidLayout } from "./layout.ts";
import { readEach, type Line } from "./records.ts";

const options = {
  definition: text({ doc: "The PZMAP file that names the columns and their lengths." }),
  fixed: flag({ doc: "Must be `true`. Delimited files are read by `csv`." }),
  allowShortLines: flag({ doc: "A line may end early." }),
  ignoreExtraColumns: flag({ doc: "A line may go on past its last column." }),
  lazyLoad: csvOptions.lazyLoad,
  rejectUri: csvOptions.rejectUri,
};

interface Kind {
  readonly record: FixedRecord;
  readonly names: readonly string[];
  fits(line: string): boolean;
}

const attribute = (node: XmlNode, name: string): string | undefined =>
  node.attributes.find((found) => found.name === name)?.value;
const elements = (node: XmlNode, name: string): XmlNode[] =>
  node.children.filter((child) => child.kind === "element" && child.name === name);

function kindOf(holder: XmlNode, file: string, settings: Values<typeof options>): Kind {
  const columns = elements(holder, "COLUMN");
  const names = columns.map((column) => attribute(column, "name") ?? "");
  if (names.includes("") || new Set(names).size < names.length)
    throw invalidLayout(`Each COLUMN of ${file} needs a name of its own.`);
  const fields = columns.map((column, index) => [
    names[index],
    { pos: index + 1, length: attribute(column, "length"), align: "L", trim: true },
  ]);
  const declared = {
    fields: Object.fromEntries(fields) as unknown,
    ignoreMissingChars: settings.allowShortLines,
    ignoreTrailingChars: settings.ignoreExtraColumns,
  };
  const record = new FixedRecord(fixedLayout(declared, file), undefined, { locale: undefined, emptyText: "" });
  if (holder.name !== "RECORD") return { record, names, fits: () => true };
  const indicator = attribute(holder, "indicator");
  const start = Number(attribute(holder, "startPosition"));
  const end = Number(attribute(holder, "endPosition"));
  if (!indicator || !(start >= 1) || end - start + 1 !== indicator.length)
    throw invalidLayout(`A RECORD of ${file} needs an indicator that fills its startPosition to endPosition.`);
  return { record, names, fits: (line) => line.startsWith(indicator, start - 1) };
}

/** The last kind is that of the lines with no indicator. */
function kindsOf(settings: Values<typeof options>, site: Site): Kind[] {
  const { definition, fixed } = settings;
  if (!fixed) {
    const hint = 'For a delimited file, write <csv useMaps="true"/>.';
    throw new Problem("OPTION_UNSUPPORTED", { message: 'flatpack reads only fixed width, with fixed="true".', hint });
  }
  if (definition === undefined) throw invalidLayout('Fixed width needs its columns, in a "definition".');
  const document = parseDocument(
    decodeText(readFileSync(site.resource(definition)), undefined, definition),
    definition,
  );
  const [map] = elements(document, "PZMAP");
  if (!map) throw invalidLayout(`${definition} is no PZMAP.`);
  return [...elements(map, "RECORD"), map].map((holder) => kindOf(holder, definition, settings));
}

function kindWith(kinds: readonly Kind[], row: unknown): Kind {
  const keys = new Set(isRow(row) ? keysInOrder(row).map(folded) : []);
  const hasJustThese = ({ names }: Kind): boolean =>
    names.length === keys.size && names.every((name) => keys.has(folded(name)));
  return (kinds.length > 1 && kinds.findLast(hasJustThese)) || kinds.at(-1)!;
}

export const flatpack = dataFormat({
  names: ["flatpack"],
  summary: "Lines of fixed width as objects of text, by a PZMAP file.",
  options,
  omitted: [
    NO_CONTENT_TYPE,
    noEffect("It is for delimited files.", "delimiter textQualifier ignoreFirstRecord"),
    refused(JAVA_CLASSES, "parserFactory"),
  ],
  async prepare(settings, site) {
    kindsOf(settings, site);
    if (settings.rejectUri !== undefined) await site.checkEndpoint(settings.rejectUri);
  },
  async create(settings, site) {
    const kinds = kindsOf(settings, site);
    const names = kinds.flatMap((kind) => kind.names);
    const give = await rowGiver(settings, site);
    const readLine = ({ text: line }: Line): object => kinds.find((kind) => kind.fits(line))!.record.read(line);
    function readerFor(name: TableName): PieceReader<object> {
      const linesOf = lineReader(name);
      return (piece, last) => readEach(linesOf(piece, last), readLine);
    }
    const write = (rows: readonly unknown[]): string =>
      rows.map((row) => `${kindWith(kinds, row).record.write(row)}\n`).join("");
    return {
      marshal: ({ body }) => writtenText(body, "Fixed width", write),
      unmarshal(x) {
        const name = fixedName(bodyName(x));
        x.properties.set(COLUMN_NAMES, names);
        return give(x, { name, newReader: () => readerFor(name) });
      },
    };
  },
});
