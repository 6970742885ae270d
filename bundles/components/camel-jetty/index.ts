import type { BundleContext, PrepareContext } from "caravanserai";
import { LibraryClass, registerComponent, registerNamed } from "caravanserai/camel-core";
import { loadTls } from "caravanserai/http-server";
import { jettyComponent } from "./jetty.ts";
import { httpConfig } from "./options.ts";
import { restComponent } from "./rest/component.ts";
import { SECURITY_CLASSES } from "./security/beans.ts";
import { SERVLET_CLASSES } from "./servlets.ts";

// What other components that serve HTTP are written with.
export { authOptions } from "./auth.ts";
export { essence, firstFitting, isJson } from "./media-types.ts";
export { httpConfig, serverOptions, type HttpDefaults, type ServerValues } from "./options.ts";
export { describeFailure, sendFailure, sendMessage } from "./response.ts";
export { prepareService, serve, type HttpService, type ReplyingBinding } from "./service.ts";
export { servletPath } from "./servlets.ts";

export async function prepare(ctx: PrepareContext): Promise<void> {
  await loadTls(ctx.config.get(httpConfig), ctx.home.base, { file: "etc/http.cfg" });
}

export function start(ctx: BundleContext): void {
  const defaults = ctx.config.get(httpConfig);
  registerComponent(ctx.services, jettyComponent(defaults));
  registerComponent(ctx.services, restComponent(defaults));
  for (const description of [...SERVLET_CLASSES, SECURITY_CLASSES])
    registerNamed(ctx.services, LibraryClass, description);
}
