import type { BundleContext } from "caravanserai";
import { noEffect, refused, JAVA_CLASSES, DataFormat, dataFormat, registerNamed } from "caravanserai/camel-core";
import { checkOptions, csvOptions } from "./options.ts";
import { unmarshalCsv } from "./unmarshal.ts";
import { marshalCsv } from "./writer.ts";

const csv = dataFormat({
  names: ["csv"],
  summary: "Rows of delimited text, as lists or as objects.",
  options: csvOptions,
  omitted: [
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
    unmarshal: unmarshalCsv(
      options,
      site.log,
      options.rejectUri === undefined ? undefined : await site.producer(options.rejectUri),
    ),
  }),
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, csv);
}
