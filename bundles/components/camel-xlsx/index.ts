import { Problem, type BundleContext } from "caravanserai";
import { DataFormat, dataFormat, dateFormatter, registerNamed } from "caravanserai/camel-core";
import { marshalXlsx } from "./marshal.ts";
import { xlsxOptions, type XlsxOptions } from "./options.ts";
import { unmarshalXlsx } from "./unmarshal.ts";

const SHEET_NAME = /^(?!')[^[\]:*?/\\]{1,31}(?<!')$/;

function checkOptions({ sheet, timeZone }: XlsxOptions): void {
  if (sheet !== undefined && !SHEET_NAME.test(sheet)) {
    const hint = "A sheet's name has at most 31 characters, and none of [ ] : * ? / \\.";
    throw new Problem("OPTION_INVALID", { message: `"${sheet}" cannot be the name of a sheet.`, hint });
  }
  try {
    dateFormatter("", timeZone);
  } catch {
    throw new Problem("OPTION_INVALID", {
      message: `"${timeZone}" is no time zone.`,
      hint: "Write it as Europe/Berlin.",
    });
  }
}

const xlsx = dataFormat({
  names: ["xlsx"],
  summary: "The rows of one sheet of an Excel workbook, as lists or as objects.",
  options: xlsxOptions,
  async prepare(options, site) {
    checkOptions(options);
    if (options.rejectUri !== undefined) await site.checkEndpoint(options.rejectUri);
  },
  create: async (options, site) => ({ marshal: marshalXlsx(options), unmarshal: await unmarshalXlsx(options, site) }),
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, xlsx);
}
