import type { Bound, BundleContext } from "caravanserai";
import { dataSource } from "caravanserai/jdbc";

export const needs = { db: dataSource("partners") } as const;

export async function start(_ctx: BundleContext, { db }: Bound<typeof needs>): Promise<void> {
  await db.query(`create table if not exists PARTNER_METRIC (
    partner_id integer not null, time_occurred timestamp not null, status_code integer not null, perf_time bigint not null)`);
}
