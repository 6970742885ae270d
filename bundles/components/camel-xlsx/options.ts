import { flag, list, text, type Values } from "caravanserai";
import { csvOptions } from "caravanserai/camel-csv";
import { maxDecompressedSize } from "caravanserai/camel-zipfile";

export const xlsxOptions = {
  sheet: text({ doc: "The sheet to read or write. Without it, the only visible one that holds rows is read." }),
  header: csvOptions.header,
  skipHeaderRecord: csvOptions.skipHeaderRecord,
  captureHeaderRecord: csvOptions.captureHeaderRecord,
  useMaps: csvOptions.useMaps,
  ignoreHeaderCase: csvOptions.ignoreHeaderCase,
  allowMissingColumnNames: csvOptions.allowMissingColumnNames,
  lazyLoad: csvOptions.lazyLoad,
  totalsAndUnits: csvOptions.totalsAndUnits,
  trim: flag({ doc: "Removes the spaces around each cell's text." }),
  rejectUri: csvOptions.rejectUri,
  numberColumns: list({ doc: "On writing, the columns whose text is a number, as a database's decimals are." }),
  dateColumns: list({ doc: "On writing, the columns whose text is a date in ISO order, with or without a time." }),
  timeZone: text({ doc: "The zone in which an instant is written. By default the container's." }),
  maxDecompressedSize,
};

export type XlsxOptions = Values<typeof xlsxOptions>;
