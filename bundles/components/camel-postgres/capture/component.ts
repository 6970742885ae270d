import { choice, integer, list, Problem, text, type BundleContext } from "caravanserai";
import { component, type Component, type Endpoint } from "caravanserai/camel-core";
import { dataSourceOf, lookUp } from "caravanserai/camel-sql";
import type { Feeds } from "../feeds.ts";
import { RETRY_OPTIONS } from "../options.ts";
import { checkSlotName, type CaptureSettings } from "./slots.ts";

const OPTIONS = {
  dataSource: text({ doc: "The data source, such as #orders; the only one by default." }),
  tables: list({ doc: "The tables, as SQL names them. A publication with the slot's name is kept for them." }),
  publication: text({ doc: "In place of tables: a publication that you keep yourself.", aliases: ["publicationName"] }),
  snapshot: choice(["initial", "never"] as const, {
    doc: "Whether the rows that are there come first, when the slot is made or a table is added.",
    default: "initial",
    aliases: ["snapshotMode"],
  }),
  batchSize: integer({
    doc: "Makes the body a list of up to so many rows, of one table and operation.",
    min: 1,
    max: 100_000,
  }),
  ...RETRY_OPTIONS,
};

function settingsOf({ path, options }: Endpoint<typeof OPTIONS>): CaptureSettings {
  const { tables, publication, snapshot, batchSize } = options;
  checkSlotName(path);
  if (tables.length > 0 === (publication !== undefined))
    throw new Problem("OPTION_INVALID", {
      message: "pgcdc: needs either tables or publication.",
      hint: "Write pgcdc:shop?tables=orders,customers, for example.",
    });
  return { slot: path, tables, publication: publication ?? path, snapshot: snapshot === "initial", batchSize };
}

export function pgcdc(ctx: BundleContext, feeds: Feeds): Component {
  return component({
    schemes: ["pgcdc"],
    summary: "Captures the changes of PostgreSQL tables by logical replication, after a snapshot of their rows.",
    syntax: "pgcdc:slot",
    pathParameters: "slot",
    options: OPTIONS,
    async prepare(endpoint, site) {
      settingsOf(endpoint);
      await lookUp(site, endpoint.options.dataSource);
    },
    oneAtATime: () => true,
    async consume(endpoint, inlet) {
      const settings = settingsOf(endpoint);
      const source = await dataSourceOf(inlet, endpoint.options.dataSource);
      const origin = `The slot ${settings.slot} of ${source.url}`;
      const { Capture } = await import("./capture.ts");
      return feeds.consume(inlet, {
        ...endpoint.options,
        kind: "change",
        origin,
        key: origin,
        settings,
        source,
        linkKind: "replication",
        reader: (intake) => new Capture(ctx, source, settings, intake),
      });
    },
  });
}
