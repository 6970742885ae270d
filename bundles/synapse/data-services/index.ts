// WSO2's data services: the queries of a .dbs file, served over SOAP and REST and to the dataServiceCall mediator.
import type { BundleContext } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { DataSource } from "caravanserai/jdbc";
import type { Exchange, RouteDefinition } from "caravanserai/routes";
import {
  CALL,
  DataServiceReader,
  publishWsdl,
  step,
  uriOf,
  type HttpSource,
  type Reading,
} from "caravanserai/synapse-xml";
import { parseDocument } from "caravanserai/xml";
import { answer } from "./http/answer.ts";
import { guardOf, isServed } from "./http/exposure.ts";
import { wsdlOf } from "./http/wsdl.ts";
import type { Config, Service } from "./model.ts";
import { readService } from "./read/service.ts";
import { inputOfXml } from "./run/input.ts";
import { toXml } from "./run/output.ts";
import { Runner } from "./run/runner.ts";

/** Axis2 also serves a service under the name of each of its ports. */
const PORTS = ["SOAP11", "SOAP12", "HTTP"].flatMap((name) => [`.${name}Endpoint`, `.Secure${name}Endpoint`]);

/** A mediator or a route sends the request as XML, and gets the result as XML. */
async function answerSender(x: Exchange, runner: Runner): Promise<void> {
  const input = inputOfXml(parseDocument(x.text()).elements[0]!);
  x.body = await runner.run(x, input, (result) => (result ? toXml(result) : null));
}

function httpSourceOf(service: Service, guard: () => void): HttpSource {
  const wsdl = wsdlOf(service);
  return {
    paths: ["", ...PORTS].map((port) => `/services/${service.name}${port}`),
    transports: service.transports,
    wsdl: () => (call) => publishWsdl(call, wsdl),
    guard,
  };
}

function routeOf(element: XmlElement, reading: Reading): RouteDefinition {
  const service = readService(element, reading);
  const { name, configs } = service;
  const { at } = element;
  const isOverHttp = isServed(service, element, reading);
  const serve = step(element, name, {
    callsOut: true,
    prepare: (site) => configs.map(({ opener }) => opener(site)),
    async create(site) {
      const sources = new Map<Config, DataSource>(configs.map((config) => [config, config.opener(site)(site)]));
      for (const source of sources.values()) await source.ready();
      if (isOverHttp) site.log.info("The data service %s is served at /services/%s, without a login.", name, name);
      const runner = new Runner(service, sources);
      return (x) => (CALL.get(x) ? answer(x, service, runner) : answerSender(x, runner));
    },
  });
  const guard = guardOf(reading.dataServiceFiles.get(at.file)!.axis2Settings, reading.ctx.log);
  const overHttp = { uri: `synapse:/services/${encodeURIComponent(name)}`, at, data: httpSourceOf(service, guard) };
  return {
    id: `dataService-${name}`,
    at,
    options: service.isActive ? undefined : { autoStartup: "false" },
    from: [...(isOverHttp ? [overHttp] : []), { uri: uriOf("dataService", name), at }],
    steps: [serve],
  };
}

export function start(ctx: BundleContext): void {
  ctx.services.register(DataServiceReader, { routeOf });
}
