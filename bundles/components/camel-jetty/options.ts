import { configuration, duration, flag, integer, list, size, text, type Values } from "caravanserai";
import { secureOptions } from "caravanserai/camel-http";
import { tlsOptions } from "caravanserai/http-server";
import { authOptions } from "./auth.ts";
import { webhookOptions } from "./webhooks/options.ts";

export const httpConfig = configuration({
  pid: "http",
  summary:
    "Where routes listen when they name no address (servlet:, platform-http:, REST), and the certificate for https: addresses that name none.",
  options: {
    host: text({ doc: "The address to listen on; 0.0.0.0 for all.", default: "localhost" }),
    port: integer({ doc: "The port to listen on.", default: 8080, min: 0, max: 65_535 }),
    ...tlsOptions,
  },
});

export type HttpDefaults = Values<typeof httpConfig.options>;

export const serverOptions = {
  matchOnUriPrefix: flag({ doc: "Also serves every path below, with the remainder in CamelHttpPath." }),
  httpMethodRestrict: list({
    doc: "The methods to serve; others get 405.",
    aliases: ["restletMethod", "restletMethods"],
  }),
  consumes: list({ doc: "The content types that a body may have; others get 415." }),
  produces: list({ doc: "The content type of a reply for which the route sets none." }),
  maxRequestSize: size({ doc: "A larger body gets 413.", default: "16mb", aliases: ["chunkedMaxContentLength"] }),
  continuationTimeout: duration({
    doc: "The caller gets 504 when the route takes longer; 0 for no limit. The route goes on.",
    default: "30s",
  }),
  maxWait: duration({
    doc: "In overload, or while memory is short, the surplus of callers gets 503 within this time. 0 lets all wait.",
    default: "1s",
  }),
  enableCORS: flag({ doc: "Lets pages of other origins call it." }),
  corsOrigins: list({ doc: "With enableCORS, the only origins that may; all by default." }),
  muteException: flag({
    doc: "When false, a 500 holds the failure's message. It never holds a stack trace.",
    default: true,
  }),
  handlers: list({ doc: "A bean that is Jetty's `ConstraintSecurityHandler`, with basic authentication." }),
  ...authOptions,
  ...webhookOptions,
  ...secureOptions,
};

export type ServerValues = Values<typeof serverOptions>;
