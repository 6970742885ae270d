import { Problem, text } from "caravanserai";
import { component, type Component, type Endpoint } from "caravanserai/camel-core";
import type { HttpDefaults } from "../options.ts";
import { prepareService, serve } from "../service.ts";
import { bindingOf, xmlFormatOf } from "./binding.ts";
import { operationOf, type Operation } from "./operations.ts";
import { restRoutes } from "./routes.ts";
import { REST_OMITTED, SERVER_OMITTED_HEADERS } from "../omitted.ts";

const options = {
  consumes: text({ doc: "The content types of requests." }),
  produces: text({ doc: "The content types of replies." }),
  bindingMode: text({ doc: "off, auto, json, xml or json_xml." }),
};

export function restComponent(defaults: HttpDefaults): Component {
  const operationAt = (endpoint: Endpoint<typeof options>): Operation => {
    if (endpoint.data) return endpoint.data as Operation;
    const [method = "", ...paths] = endpoint.path.split(":");
    if (!/^(get|head|post|put|patch|delete|options)$/i.test(method)) {
      throw new Problem("OPTION_INVALID", {
        message: `${endpoint.label} names no HTTP method.`,
        hint: "Write it as rest:get:/orders/{id}.",
      });
    }
    return operationOf(
      { method: method.toLowerCase(), options: endpoint.options, steps: [] },
      paths.join("/"),
      [],
      defaults,
    );
  };
  return component({
    schemes: ["rest"],
    summary: "Serves one operation of a REST service, at the address in etc/http.cfg. The REST DSL is built on it.",
    syntax: "rest:method:path",
    pathParameters: "method:path:uriTemplate",
    options,
    omitted: REST_OMITTED,
    omittedHeaders: SERVER_OMITTED_HEADERS,
    restRoutes: (context, site) => restRoutes(context, defaults, site),
    async prepare(endpoint, site) {
      const operation = operationAt(endpoint);
      await xmlFormatOf(operation, site);
      await prepareService(operation.service, site);
    },
    sharedOut: () => true,
    async consume(endpoint, inlet) {
      const operation = operationAt(endpoint);
      return serve(operation.service, inlet, await bindingOf(operation, inlet));
    },
  });
}
