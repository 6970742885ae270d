import { configuration, integer, Problem, serviceKey, text, type BundleContext, type Scope } from "caravanserai";
import { explain, readOptions } from "caravanserai/internal";
import { loadServerTls, tlsOptions, type HttpServer, type MountSpec } from "caravanserai/http-server";
import type { Endpoints } from "./endpoints.ts";

type Address = Pick<MountSpec, "host" | "port" | "tls">;

const CONSOLE_BUNDLE = "@caravanserai/webconsole";
const ConsoleAddress = serviceKey<Address>("serai.ConsoleAddress");
const host = text({ doc: "The address to listen on; 0.0.0.0 for all.", default: "127.0.0.1" });
const portSettings = { doc: "A port of their own. Without one they share the web console's.", min: 0, max: 65_535 };
const consoleOptions = { host, port: integer({ ...portSettings, default: 8181 }) };

const healthConfig = configuration({
  pid: "health",
  summary: "Where /health and /metrics are served.",
  options: { host, port: integer(portSettings), ...tlsOptions },
});

async function mountAt(
  ctx: BundleContext,
  http: HttpServer,
  endpoints: Endpoints,
  address: Address,
  scope: Scope,
): Promise<void> {
  const owner = {
    bundle: ctx.bundle,
    log: ctx.log,
    scope,
    afterChange: (action: () => unknown) => ctx.afterChange(action),
  };
  for (const [path, handle] of Object.entries(endpoints)) {
    await http.mount(owner, {
      host: address.host,
      port: address.port,
      tls: address.tls,
      path,
      methods: ["GET"],
      maxBody: 0,
      label: "health",
      handle,
    });
  }
}

/** Serves wherever the console does, as it comes and goes; and where it would, while it is not installed. */
async function followConsole(
  ctx: BundleContext,
  mount: (address: Address, scope: Scope) => Promise<void>,
): Promise<void> {
  let vacant: Address | undefined;
  let current: { readonly address: Address; readonly scope: Scope; readonly mounted: Promise<void> } | undefined;
  const follow = async (leaving?: Address): Promise<void> => {
    const offered = ctx.services.references(ConsoleAddress).find(({ service }) => service !== leaving)?.service;
    const address =
      offered ?? (ctx.container.bundles.list().some(({ name }) => name === CONSOLE_BUNDLE) ? undefined : vacant);
    if (address === current?.address || ctx.scope.closed) return;
    const previous = current;
    // Closed once its mounts exist, which is at once unless the console came and went within one change.
    const vacated = previous?.mounted.catch(() => undefined).then(() => previous.scope.close());
    const scope = address && ctx.scope.child("health paths");
    current = address &&
      scope && { address, scope, mounted: Promise.resolve(vacated).then(() => mount(address, scope)) };
    await (current?.mounted ?? vacated);
    ctx.setCondition("address", undefined);
  };
  const followLater = (leaving?: Address): void => {
    follow(leaving).catch((error: unknown) => ctx.setCondition("address", explain(error)));
  };
  await ctx.config.watch("webconsole", (written) => {
    vacant = readOptions(consoleOptions, Object.entries(written), {
      subject: "etc/webconsole.cfg",
      onUnknown: () => undefined,
    });
    return follow();
  });
  ctx.services.track(ConsoleAddress, { added: () => followLater(), removed: followLater });
  ctx.onBundleEvent(({ type, bundle }) => {
    if (bundle.name !== CONSOLE_BUNDLE) return;
    if (type === "uninstalled") ctx.afterChange(() => followLater());
    else if (type === "installed" || type === "starting") followLater();
  });
}

export async function serve(ctx: BundleContext, http: HttpServer, endpoints: Endpoints): Promise<void> {
  const values = ctx.config.get(healthConfig);
  const at = { file: "etc/health.cfg" };
  const tls = await loadServerTls(values, ctx.home.root, at);
  if (values.port !== undefined)
    return mountAt(ctx, http, endpoints, { host: values.host, port: values.port, tls }, ctx.scope);
  if (tls || values.host !== host.default) {
    throw new Problem("OPTION_MISSING", {
      at,
      message: 'A host or TLS settings of its own need a "port" too.',
      hint: "The console's address is set in etc/webconsole.cfg.",
    });
  }
  await followConsole(ctx, (address, scope) => mountAt(ctx, http, endpoints, address, scope));
}
