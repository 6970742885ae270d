import { Problem } from "caravanserai";
import { noEffect, refused, JAVA_CLASSES, component, type RunningSite } from "caravanserai/camel-core";
import { changesRows, type DataSource } from "caravanserai/jdbc";
import { consume } from "./consumer.ts";
import { mainStatement, OPTIONS, optionsStart, statementOf, type SqlEndpoint } from "./options.ts";
import { tablePollOmitted } from "./poll-options.ts";
import { poller } from "./polling.ts";
import { produce } from "./producer.ts";
import { rowMapper } from "./rows.ts";
import { dataSourceOf, lookUp } from "./sources.ts";

const AFTERWARDS = ["onConsume", "onConsumeFailed", "onConsumeBatchComplete"] as const;

function sourceOf({ options, configuration }: SqlEndpoint, site: RunningSite): Promise<DataSource> {
  return dataSourceOf(site, options.dataSource, (configuration as { dataSource?: unknown } | undefined)?.dataSource);
}

export const sql = component({
  schemes: ["sql"],
  station: ({ options }) => ({ kind: "database", name: options.dataSource?.replace(/^#/, "") ?? "the database" }),
  summary: "Runs the statement in its URI with bound parameters, or polls a query.",
  syntax: "sql:statement",
  pathParameters: "query",
  options: OPTIONS,
  omitted: [
    ...tablePollOmitted("sql"),
    noEffect(
      "A batch is always one transaction, and parameters are counted in the statement.",
      "batchAutoCommitDisabled parametersCount",
    ),
    refused(JAVA_CLASSES, "processingStrategy prepareStatementStrategy rowMapperFactory templateOptions"),
  ],
  omittedHeaders: [refused("Compute the endpoint: toD with ?dataSource=${header.name}.", "CamelSqlDataSource")],
  optionsStart,
  async prepare(endpoint, site, role) {
    const { options } = endpoint;
    if (!options.useMessageBodyForSql) mainStatement(endpoint, site);
    for (const name of AFTERWARDS.filter((candidate) => options[candidate] !== undefined)) {
      statementOf(options[name]!, site, options);
      if (role === "produce")
        site.report(
          new Problem("NO_EFFECT", { message: `"${name}" has no effect on a producer.`, severity: "warning" }),
        );
    }
    await rowMapper(site, options);
    await lookUp(site, options.dataSource);
  },
  // A statement that claims its rows gives each to one container.
  oneAtATime: (endpoint, site) =>
    !endpoint.options.everyContainer && !changesRows(mainStatement(endpoint, site).written),
  isLocal: async (endpoint, site) => (await sourceOf(endpoint, site)).url.startsWith("pglite:"),
  produce: async (endpoint, site) => produce(endpoint, site, await sourceOf(endpoint, site)),
  consume: async (endpoint, inlet) => consume(endpoint, inlet, await sourceOf(endpoint, inlet)),
  poll: async (endpoint, site) => poller(endpoint, site, await sourceOf(endpoint, site)),
});
