import { Problem } from "caravanserai";
import { clock } from "caravanserai/internal";
import {
  andThen,
  tracing,
  type Awaitable,
  type Consumer,
  type Inlet,
  type Outcome,
  type PreparingSite,
} from "caravanserai/camel-core";
import {
  abandonIfCallerLeaves,
  checkServedOnce,
  checkTls,
  consumerOf,
  isStreamed,
  ownerOf,
  prefixTemplate,
  tlsOf,
} from "caravanserai/camel-http";
import {
  hasIdentity,
  HttpRefusal,
  HttpServer,
  loadTls,
  replyText,
  type HttpCall,
  type MountSpec,
} from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { guardOf, type Guard, type Identity } from "./auth.ts";
import { corsOf } from "./cors.ts";
import { firstFitting, producedFor } from "./media-types.ts";
import type { HttpDefaults, ServerValues } from "./options.ts";
import { takeRequest } from "./request.ts";
import { sendFailure, sendMessage } from "./response.ts";
import { prepareHandlers, securityHandlerOf, type SecurityHandler } from "./security/handlers.ts";
import { formOf } from "./webhooks/forms.ts";
import { webhookCheck } from "./webhooks/verify.ts";

/** What a route serves, whichever way it was written. */
export interface HttpService {
  readonly secure: boolean;
  readonly host: string;
  readonly port: number;
  readonly path: string;
  readonly options: ServerValues;
  readonly defaults: HttpDefaults;
  readonly corsHeaders?: Readonly<Record<string, string>>;
  /** Stands in for the logins among the options. */
  readonly guard?: Guard;
}

/** The REST DSL's work around a route. */
export interface Binding {
  /** CamelHttpPath is the request's path after this many characters. */
  readonly contextLength: number;
  /** Returns false when it has answered the request itself. */
  before(x: Exchange, call: HttpCall): Awaitable<boolean>;
  after(x: Exchange, call: HttpCall): Awaitable<void>;
}

/** A binding that sends the reply or the failure itself. `received` is the body that the route was given. */
export interface ReplyingBinding extends Omit<Binding, "after"> {
  reply(x: Exchange, call: HttpCall, received: unknown): Awaitable<void>;
}

type AnyBinding = Binding | ReplyingBinding;

function methodsOf({ httpMethodRestrict }: ServerValues): string[] | undefined {
  return httpMethodRestrict.length > 0 ? httpMethodRestrict.map((method) => method.toUpperCase()) : undefined;
}

export async function prepareService(
  { secure, host, port, path, options, defaults }: HttpService,
  site: PreparingSite,
): Promise<void> {
  site.need(HttpServer);
  checkServedOnce({ host, port, path, prefix: options.matchOnUriPrefix, methods: methodsOf(options) }, site);
  await guardOf(options, site.home.base, site.log, site.at);
  await prepareHandlers(options.handlers, port, site);
  formOf(options);
  await checkTls(options, site);
  const hasOwn = Boolean(options.sslContextParameters ?? options.certificate ?? options.keyStore);
  if (!secure && (hasOwn || options.trust))
    throw new Problem("TLS_INVALID", {
      message: "It has TLS options, but its address is plain http.",
      hint: "Write https:// in the address.",
    });
  if (!secure || hasOwn || defaults.certificate || defaults.keyStore) return;
  throw new Problem("TLS_INVALID", {
    message: "An https address needs a certificate.",
    hint: 'Set "certificate" and "privateKey", or "keyStore", on the endpoint or in etc/http.cfg.',
  });
}

async function identityOf({ options, defaults }: HttpService, inlet: Inlet): Promise<MountSpec["tls"]> {
  const own = await tlsOf(options, inlet);
  if (hasIdentity(own)) return own;
  const shared = await loadTls({ ...defaults, trust: options.trust ?? defaults.trust }, inlet.home.base, inlet.at);
  if (hasIdentity(shared)) return shared;
  throw new Problem("TLS_INVALID", { message: `"${options.sslContextParameters}" names no certificate.` });
}

function exchanger(
  { options, path }: HttpService,
  inlet: Inlet,
  binding: AnyBinding | undefined,
): (call: HttpCall, identity?: Identity) => Awaitable<void> {
  const { produces, continuationTimeout, muteException } = options;
  const template = options.matchOnUriPrefix ? prefixTemplate(path) : path;
  const reply = (call: HttpCall, x: Exchange, received: unknown): Awaitable<void> => {
    const { response, request } = call;
    if (response.headersSent) return;
    if (x.unit.aborted) return replyText(response, 503, "Service Unavailable");
    if (binding && "reply" in binding) return binding.reply(x, call, received);
    if (x.exception) return sendFailure(response, x, x.body === received, muteException);
    const type = producedFor(produces, request.headers.accept);
    const binds = binding?.after(x, call);
    return binds ? binds.then(() => sendMessage(response, x, type)) : sendMessage(response, x, type);
  };
  const run = (call: HttpCall, x: Exchange): Awaitable<void> => {
    const received = x.body;
    let sending: Awaitable<void>;
    const replyOnce = (): Awaitable<void> => {
      sending ??= reply(call, x, received);
      return sending;
    };
    // A file that is the reply may be moved or removed once the unit of work is over. The mount reports a failure.
    const replyWithinUnit = ({ status }: Outcome): Promise<void> | undefined => {
      if (status !== "done" || !isStreamed(x.body)) return undefined;
      return Promise.resolve(replyOnce()).catch(() => undefined);
    };
    const running = inlet.run(x, replyWithinUnit);
    if (!running) return replyOnce();
    abandonIfCallerLeaves(call.response, x);
    const giveUp = (): void => {
      if (!call.response.headersSent) replyText(call.response, 504, `Gateway Timeout (exchange ${x.id})`);
    };
    const timer = continuationTimeout > 0 ? clock.after(continuationTimeout, giveUp, { background: true }) : undefined;
    return running.then(() => {
      timer?.cancel();
      return replyOnce();
    });
  };
  const bind = (call: HttpCall, x: Exchange): Awaitable<void> => {
    const admitted = binding?.before(x, call) ?? true;
    if (typeof admitted !== "boolean") return admitted.then((goesOn) => (goesOn ? run(call, x) : undefined));
    return admitted ? run(call, x) : undefined;
  };
  return (call, identity) => {
    const x = inlet.createExchange();
    tracing.tracer?.serve(x, call, template);
    takeRequest(x, call, binding ? call.path.slice(binding.contextLength) : call.rest, identity);
    return bind(call, x);
  };
}

async function handlerOf(
  service: HttpService,
  inlet: Inlet,
  binding: AnyBinding | undefined,
  security: SecurityHandler | undefined,
): Promise<MountSpec["handle"]> {
  const { consumes } = service.options;
  const guard = service.guard ?? (await guardOf(service.options, inlet.home.base, inlet.log, inlet.at));
  const exchange = exchanger(service, inlet, binding);
  const check = webhookCheck(service.options, inlet);
  const admit = (call: HttpCall, identity?: Identity): Awaitable<void> => {
    if (guard && !identity)
      return replyText(call.response, 401, "Unauthorized", { "WWW-Authenticate": guard.challenges });
    if (call.body && consumes.length > 0 && !firstFitting(consumes, call.request.headers["content-type"] ?? "*/*")) {
      throw new HttpRefusal(415, `The content type must be ${consumes.join(" or ")}.`);
    }
    return check ? check(call, () => exchange(call, identity)) : exchange(call, identity);
  };
  const guarded = (call: HttpCall): Awaitable<void> =>
    guard ? andThen(guard.identify(call), (identity) => admit(call, identity)) : admit(call);
  if (!security) return guarded;
  return (call) => security.admit(call, (identity) => (guard ? guarded(call) : admit(call, identity)));
}

export async function serve(service: HttpService, inlet: Inlet, binding?: AnyBinding): Promise<Consumer> {
  const { host, port, path, options } = service;
  const server = inlet.need(HttpServer)();
  const methods = methodsOf(options);
  const tls = service.secure ? await identityOf(service, inlet) : undefined;
  const security = await securityHandlerOf(options.handlers, inlet);
  const place = {
    host,
    port,
    path,
    tls,
    portGuard: security?.rules ?? "",
    prefix: options.matchOnUriPrefix,
    maxBody: options.maxRequestSize,
    maxWait: options.maxWait,
    label: `route ${inlet.routeId}`,
    at: inlet.at,
    paused: true,
  };
  const cors = options.enableCORS ? corsOf(options.corsOrigins, service.corsHeaders ?? {}) : undefined;
  const handle = await handlerOf(service, inlet, binding, security);
  const shared = methods?.join() === "OPTIONS";
  const mounts = [
    await server.mount(ownerOf(inlet), {
      ...place,
      methods,
      shared,
      handle: cors ? (call) => (cors(call) ? undefined : handle(call)) : handle,
    }),
  ];
  if (cors && methods && !methods.includes("OPTIONS")) {
    const preflight = (call: HttpCall): void => {
      if (!cors(call)) call.response.writeHead(204).end();
    };
    mounts.push(
      await server.mount(ownerOf(inlet), { ...place, methods: ["OPTIONS"], shared: true, handle: preflight }),
    );
  }
  return consumerOf(mounts);
}
