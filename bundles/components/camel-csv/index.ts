import type { BundleContext } from "caravanserai";
import {
  NO_CONTENT_TYPE,
  noEffect,
  refused,
  JAVA_CLASSES,
  DataFormat,
  dataFormat,
  registerNamed,
} from "caravanserai/camel-core";
import { checkOptions, csvOptions } from "./options.ts";
import { unmarshalCsv } from "./unmarshal.ts";
import { marshalCsv } from "./writer.ts";

// What the other formats of rows are written with.
export { rowMaker, spelling } from "./columns.ts";
export { isSpaced, possibleDelimiters, USUAL_DELIMITERS } from "./delimiter.ts";
export { folded } from "./header.ts";
export { batchesOfBody, tableLines, writtenText } from "./lines.ts";
export { csvOptions, type CsvOptions } from "./options.ts";
export { csvName, CsvReader } from "./reader.ts";
export { rowGiver, type PieceReader, type RowSource, type TextRows } from "./rows.ts";
export { MAX_RECORD_LENGTH, Scanner, type CsvRecord } from "./scanner.ts";
export { TableReader, unreadable, type BadRow, type Reading, type Rows, type TableName } from "./table.ts";
export { publishNames } from "./unmarshal.ts";
export { lineWriter } from "./writer.ts";

const csv = dataFormat({
  names: ["csv"],
  summary: "Rows of delimited text, as lists or as objects.",
  options: csvOptions,
  omitted: [
    NO_CONTENT_TYPE,
    noEffect("Without header, columns always come from the rows' keys.", "autogenColumns"),
    refused('Write recordSeparator="".', "recordSeparatorDisabled"),
    refused(JAVA_CLASSES, "marshallerFactory recordConverter"),
  ],
  async prepare(options, site) {
    checkOptions(options);
    if (options.rejectUri !== undefined) await site.checkEndpoint(options.rejectUri);
  },
  create: async (options, site) => ({
    marshal: marshalCsv(options),
    unmarshal: await unmarshalCsv(options, site),
  }),
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, csv);
}
