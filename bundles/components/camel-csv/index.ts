import type { BundleContext } from "caravanserai";
import { DataFormat, dataFormat, registerNamed } from "caravanserai/camel-core";
import { checkOptions, csvOptions } from "./options.ts";
import { unmarshalCsv } from "./unmarshal.ts";
import { marshalCsv } from "./writer.ts";

const csv = dataFormat({
  names: ["csv"],
  summary: "Rows of delimited text, as lists or as objects.",
  options: csvOptions,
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
