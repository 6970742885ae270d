import type { BundleContext } from "caravanserai";
import { component, registerComponent } from "caravanserai/camel-core";
import { closeTokenSources } from "./oauth2/tokens.ts";
import { clientOptions } from "./options.ts";
import { prepareCall, produceCall } from "./producer.ts";
import { closeSharedConnections } from "./transport.ts";
import { CLIENT_OMITTED, CLIENT_OMITTED_HEADERS } from "./omitted.ts";

export * from "./bodies.ts";
export * from "./call.ts";
export * from "./caller.ts";
export type { HttpClient } from "./client.ts";
export * from "./clients.ts";
export { callFailure, pendingOutage, statusFailure } from "./failures.ts";
export * from "./forms.ts";
export * from "./headers.ts";
export * from "./multipart.ts";
export { grantOf, oauth2Options } from "./oauth2/options.ts";
export { tokenSourceFor } from "./oauth2/tokens.ts";
export * from "./omitted.ts";
export * from "./options.ts";
export * from "./producer.ts";
export { requestMaker } from "./request.ts";
export { checkServedOnce } from "./served-twice.ts";
export * from "./serving.ts";
export { CLIMBS, encodeLoosely, joinPaths, targetOf, type Target } from "./target.ts";

const http = component({
  schemes: ["http", "https", "http4", "https4"],
  summary: "Calls an HTTP back end. Options that are not listed become the query.",
  syntax: "http://host:port/path",
  pathParameters: "httpUri",
  options: clientOptions,
  omitted: CLIENT_OMITTED,
  omittedHeaders: CLIENT_OMITTED_HEADERS,
  lenient: true,
  prepare: prepareCall,
  produce: produceCall,
});

export function start(ctx: BundleContext): void {
  ctx.onStop(closeSharedConnections);
  ctx.onStop(closeTokenSources);
  registerComponent(ctx.services, http);
}
