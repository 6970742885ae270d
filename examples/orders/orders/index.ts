import type { Bound, BundleContext } from "caravanserai";
import { dataSource } from "caravanserai/jdbc";
import { alerts } from "./alerts.ts";
import { intake } from "./intake.ts";
import { store } from "./store.ts";

export const needs = { db: dataSource("shop") } as const;

export async function start(_ctx: BundleContext, { db }: Bound<typeof needs>): Promise<void> {
  await db.query(
    "create table if not exists orders (id text primary key, customer text not null, total numeric(12, 2) not null)",
  );
}

export const routes = [...intake, ...store, ...alerts];
