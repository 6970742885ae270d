// The `synapse:` component: the HTTP paths of a proxy or an API, on the listeners of the feature `synapse`.
import { serviceKey, type ServiceKey } from "caravanserai";
import { component, tracing, type Component, type Inlet } from "caravanserai/camel-core";
import {
  callerSource,
  checkServedOnce,
  consumerOf,
  ownerOf,
  prefixTemplate,
  takeBody,
  takeHeaders,
  type HeaderKind,
} from "caravanserai/camel-http";
import { HttpServer, type HttpCall, type Mounted, type MountSpec } from "caravanserai/http-server";
import { axis2, CALL, InternalProperty } from "../message/state.ts";
import { DEFAULT_BINDING, dispatch, Target, type Dispatching } from "./dispatch.ts";
import { concludeOverHttp } from "./http-reply.ts";

export type SynapseListener = Pick<MountSpec, "host" | "port" | "tls" | "maxBody">;

/** Where proxies and APIs listen. */
export interface SynapseTransport {
  readonly http: SynapseListener;
  /** Absent until a certificate is configured. */
  readonly https: SynapseListener | undefined;
  /** Whom https back ends are trusted by, and the certificate that is shown to them. */
  readonly backEndTls: MountSpec["tls"];
}

export const SynapseTransport: ServiceKey<SynapseTransport> = serviceKey("synapse.Transport");

/** The name in `binds-to` under which a request came in. */
export const BINDING = new InternalProperty<string>("Binding");

export interface HttpSource {
  readonly paths: readonly string[];
  /** Without a list, all that are configured. */
  readonly transports?: readonly string[];
  /** In place of the port in etc/synapse.cfg. */
  readonly port?: number;
  /** Where it is served, as in `binds-to`. Without a list, on the default ports. */
  readonly bindings?: readonly string[];
  /** For an inbound endpoint, which may hand a request to an API or a proxy. */
  readonly inbound?: Dispatching;
  /** It takes what nothing else does. An inbound endpoint has its own way to do that. */
  readonly isFallback?: true;
  /** Throws an `HttpRefusal` while no caller may be served. */
  readonly guard?: () => void;
  /** Makes the handler that answers `?wsdl`. */
  readonly wsdl?: (inlet: Inlet) => MountSpec["handle"];
}

/** What describes the caller's connection stays with the request, where `$trp` still finds it. */
function sourceOf(kind: HeaderKind): string | undefined {
  return kind === "connection" ? undefined : callerSource(kind);
}

function handlerOf(
  { wsdl, guard }: HttpSource,
  inlet: Inlet,
): (call: HttpCall, template: string, binding: string) => ReturnType<MountSpec["handle"]> {
  const describe = wsdl?.(inlet);
  return (call, template, binding) => {
    guard?.();
    const { request, response, query, rest } = call;
    if (describe && request.method === "GET" && query.toLowerCase() === "wsdl") return describe(call);
    const x = inlet.createExchange();
    tracing.tracer?.serve(x, call, template);
    x.pattern = "InOut";
    takeBody(x, call.body, request.headers["content-type"]);
    takeHeaders(request, x.headers, sourceOf);
    CALL.set(x, call);
    if (binding !== DEFAULT_BINDING) BINDING.set(x, binding);
    axis2.set(x, "HTTP_METHOD", request.method);
    axis2.set(x, "REST_URL_POSTFIX", query === "" ? rest : `${rest}?${query}`);
    return inlet.run(x, (outcome) => concludeOverHttp(response, x, outcome));
  };
}

export const httpSource: Component = component({
  schemes: ["synapse"],
  summary: "The HTTP side of a Synapse proxy or API. It cannot be written in a route.",
  options: {},
  prepare(endpoint, site) {
    if (!endpoint.data) throw new Error("synapse: endpoints are made from Synapse files only.");
    site.need(HttpServer);
    const { paths, port, transports, bindings = [DEFAULT_BINDING] } = endpoint.data as HttpSource;
    const listener = transports?.includes("http") === false ? "https" : "http";
    for (const binding of bindings) {
      const holder = binding === DEFAULT_BINDING ? "etc/synapse.cfg" : `the inbound endpoint ${binding}`;
      for (const path of paths) checkServedOnce({ port: port ?? `${listener} of ${holder}`, path, prefix: true }, site);
    }
  },
  sharedOut: () => true,
  async consume(endpoint, inlet) {
    const source = endpoint.data as HttpSource;
    const transport = inlet.ctx.services.get(SynapseTransport)!;
    const label = `route ${inlet.routeId}`;
    const answer = handlerOf(source, inlet);
    const { inbound, transports, bindings = [DEFAULT_BINDING] } = source;
    const mounts: Mounted[] = [];
    for (const name of ["http", "https"] as const) {
      const listener =
        transports?.includes(name) === false || !bindings.includes(DEFAULT_BINDING) ? undefined : transport[name];
      for (const path of listener ? source.paths : []) {
        const template = prefixTemplate(path);
        const own: MountSpec["handle"] = (call) => answer(call, template, DEFAULT_BINDING);
        const handle: MountSpec["handle"] = inbound ? (call) => dispatch(call, inbound, own) : own;
        mounts.push(
          await inlet
            .need(HttpServer)()
            .mount(ownerOf(inlet), {
              ...listener!,
              port: source.port ?? listener!.port,
              path,
              prefix: true,
              paused: true,
              label,
              at: inlet.at,
              handle,
            }),
        );
      }
    }
    if (source.transports?.includes("https") && !transport.https) {
      const note = 'It is not served over https until etc/synapse.cfg names a "certificate" or a "keyStore".';
      inlet.ctx.setCondition(`${inlet.routeId} over https`, note, "note");
      inlet.ctx.log.warn("%s: %s", inlet.routeId, note);
    }
    const targets = (inbound || source.isFallback ? [] : source.paths).map((path) => {
      const template = prefixTemplate(path);
      return new Target(
        { path, bindings, transports, answer: (call, binding) => answer(call, template, binding) },
        inlet,
      );
    });
    return consumerOf([...mounts, ...targets]);
  },
});
