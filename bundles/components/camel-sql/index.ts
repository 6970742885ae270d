import type { Bound, BundleContext } from "caravanserai";
import { LibraryClass, registerComponent, registerNamed, RepositoryKind } from "caravanserai/camel-core";
import { ParkedSource } from "caravanserai/delivery";
import { DataSources } from "caravanserai/jdbc";
import { libraryClasses } from "./beans.ts";
import { ownerlessClaims } from "./claims.ts";
import { jdbc } from "./jdbc.ts";
import { parkedEntries } from "./parked-entries.ts";
import { jdbcRepository } from "./repository.ts";
import { scriptClasses } from "./scripts.ts";
import { sql } from "./sql.ts";

export { allowProperties } from "./bean-properties.ts";
export { pollTable, type PolledTable } from "./consumer.ts";
export { TABLE_POLL_OPTIONS, tablePollOmitted } from "./poll-options.ts";
export { DatabaseKeys } from "./repository.ts";
export { generatedKeys, returningKeys, steering, wrappedAs } from "./results.ts";
export { asDataSource, dataSourceOf, loneSource, lookUp, serviceNameIn } from "./sources.ts";
export { onceItWorks, tableMaker } from "./tables.ts";
export { databaseFor, traced } from "./transactions.ts";

export const needs = { sources: DataSources } as const;

export function start(ctx: BundleContext, { sources }: Bound<typeof needs>): void {
  for (const description of [sql, jdbc]) registerComponent(ctx.services, description);
  registerNamed(ctx.services, RepositoryKind, jdbcRepository);
  ctx.services.register(ParkedSource, parkedEntries(ctx));
  ctx.services.register(ParkedSource, ownerlessClaims(ctx));
  // Blueprint files hand ServiceMix's transaction manager to their policies. `transacted` needs none.
  ctx.services.register(
    ["org.springframework.transaction.PlatformTransactionManager", "javax.transaction.TransactionManager"],
    {},
  );
  for (const description of [...libraryClasses(sources), ...scriptClasses(sources)])
    registerNamed(ctx.services, LibraryClass, description);
}
