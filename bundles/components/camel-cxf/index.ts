import { configuration, text, type BundleContext } from "caravanserai";
import { LibraryClass, registerComponent, registerNamed } from "caravanserai/camel-core";
import { httpConfig } from "caravanserai/camel-jetty";
import { LIBRARY_CLASSES } from "./classes.ts";
import { Listeners } from "./listeners.ts";
import { offerListing } from "./listing.ts";
import { restComponent } from "./rest/component.ts";
import { soapComponent } from "./soap/component.ts";

export type { RestDeclaration } from "./rest/resources.ts";
export type { SoapDeclaration } from "./soap/declared.ts";
export type { PasswordCallback } from "./soap/security.ts";

const CONTEXT_KEY = "org.apache.cxf.servlet.context";

const cxfConfig = configuration({
  pid: "org.apache.cxf.osgi",
  summary: "Where CXF endpoints with a relative address are served, on the port of etc/http.cfg.",
  options: { [CONTEXT_KEY]: text({ doc: "The path that such addresses lie below.", default: "/cxf" }) },
});

export function start(ctx: BundleContext): void {
  const listeners = new Listeners(ctx.config.get(httpConfig), ctx.config.get(cxfConfig)[CONTEXT_KEY]);
  registerComponent(ctx.services, soapComponent(listeners));
  registerComponent(ctx.services, restComponent(listeners));
  for (const description of LIBRARY_CLASSES) registerNamed(ctx.services, LibraryClass, description);
  offerListing(ctx, listeners);
}
