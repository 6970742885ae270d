import type { BundleContext } from "caravanserai";
import { HttpClient, type ClientSettings } from "./client.ts";

interface BundleClients {
  draining: boolean;
  readonly byKey: Map<string, HttpClient>;
}

const byBundle = new WeakMap<BundleContext, BundleClients>();

function clientsOf(ctx: BundleContext): BundleClients {
  const known = byBundle.get(ctx);
  if (known) return known;
  const clients: BundleClients = { draining: false, byKey: new Map() };
  ctx.onPause(() => {
    clients.draining = true;
  });
  ctx.onResume(() => {
    clients.draining = false;
  });
  ctx.scope.own("HTTP clients", () => {
    for (const client of clients.byKey.values()) client.close();
  });
  byBundle.set(ctx, clients);
  return clients;
}

/** One client for each bundle and settings, so that addresses computed from messages share connections. */
export function clientFor(ctx: BundleContext, settings: Omit<ClientSettings, "draining">): HttpClient {
  const clients = clientsOf(ctx);
  const key = JSON.stringify(settings);
  if (!clients.byKey.has(key))
    clients.byKey.set(key, new HttpClient({ ...settings, draining: () => clients.draining }));
  return clients.byKey.get(key)!;
}
