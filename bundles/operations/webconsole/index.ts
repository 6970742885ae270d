// Serves the console's pages, and gives each signed-in browser a shell session.
import type { IncomingMessage } from "node:http";
import { hostname } from "node:os";
import { Command, Shell, type Bound, type BundleContext, type PrepareContext } from "caravanserai";
import { clock, isLoopback } from "caravanserai/internal";
import { Accounts } from "caravanserai/accounts";
import { HttpServer, type HttpCall } from "caravanserai/http-server";
import { ConsoleAddress } from "./api.ts";
import { serveAsset } from "./assets.ts";
import { Calls } from "./calls.ts";
import { consoleCommands } from "./commands.ts";
import { readSettings, SETTINGS_FILE } from "./config.ts";
import { checkProvenance, SAFETY_HEADERS } from "./guards.ts";
import { Sessions } from "./sessions.ts";

export * from "./api.ts";

const SWEEP_MS = 60_000;
const LABEL = "the web console";

export const needs = { server: HttpServer, accounts: Accounts, shell: Shell } as const;

export async function prepare(ctx: PrepareContext): Promise<void> {
  const { host, port } = await readSettings(ctx);
  // An edit that failed only at the start would have signed out the one who must hear of it.
  const server = ctx.services.references(HttpServer)[0]?.service;
  if (server?.list().some(({ label }) => label === LABEL)) await server.probe({ host, port, at: SETTINGS_FILE });
}

export async function start(ctx: BundleContext, { server, accounts, shell }: Bound<typeof needs>): Promise<void> {
  const configured = await readSettings(ctx);
  const { host, port, tls } = configured;
  const everywhere = host === "0.0.0.0" || host === "::";
  const settings = { ...configured, allowedHosts: [...configured.allowedHosts, ...(everywhere ? [hostname()] : [])] };
  const sessions = new Sessions(shell, settings, ctx.logger("serai.audit"));
  const sweep = clock.every(SWEEP_MS, () => sessions.list(), { background: true });
  ctx.onStop(() => sweep.cancel());
  ctx.onStop(accounts.onChange(() => sessions.list()));
  ctx.onStop(() => sessions.end());

  const calls = new Calls(ctx, accounts, sessions);
  const guarded =
    (serve: (call: HttpCall) => Promise<void>) =>
    (call: HttpCall): Promise<void> => {
      call.response.setHeaders(SAFETY_HEADERS);
      checkProvenance(call.request, settings);
      return serve(call);
    };
  // An operator needs the console most when the container is overloaded, so its calls wait and are never refused.
  const common = { host, port, tls, maxWait: 0, label: LABEL, at: SETTINGS_FILE };
  const maxBody = (request: IncomingMessage): number => calls.bodyLimit(request, settings.maxUploadSize);
  await server.mount(ctx, {
    ...common,
    path: "/api/{name}",
    methods: ["POST"],
    maxBody,
    handle: guarded((call) => calls.answer(call)),
  });
  const pages = await server.mount(ctx, {
    ...common,
    path: "/",
    prefix: true,
    methods: ["GET"],
    maxBody: 0,
    handle: guarded((call) => serveAsset(ctx, call)),
  });

  const bracketed = host.includes(":") ? `[${host}]` : host;
  const name = everywhere ? "localhost" : bracketed;
  const url = settings.url?.href ?? `${tls ? "https" : "http"}://${name}:${pages.port}/`;
  for (const description of consoleCommands(sessions, url)) ctx.services.register(Command, description);
  ctx.services.register(ConsoleAddress, { host, port, tls });
  if (url.startsWith("http:") && !isLoopback(host)) {
    ctx.setCondition(
      "TLS",
      'Passwords cross the network in the clear. Set "certificate" in etc/webconsole.cfg.',
      "note",
    );
  }
  ctx.log.info('The console is at %s; "webconsole:login" prints a link that signs in', url);
}
