import type { BundleContext, PrepareContext } from "caravanserai";
import { registerComponent } from "caravanserai/camel-core";
import { loadTls } from "caravanserai/http-server";
import { jettyComponent } from "./jetty.ts";
import { httpConfig } from "./options.ts";
import { restComponent } from "./rest/component.ts";

export type { Attachment } from "./multipart.ts";

export async function prepare(ctx: PrepareContext): Promise<void> {
  await loadTls(ctx.config.get(httpConfig), ctx.home.base, { file: "etc/http.cfg" });
}

export function start(ctx: BundleContext): void {
  const defaults = ctx.config.get(httpConfig);
  registerComponent(ctx.services, jettyComponent(defaults));
  registerComponent(ctx.services, restComponent(defaults));
}
