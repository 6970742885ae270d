import { pathToFileURL } from "node:url";
import { Problem } from "caravanserai";
import { component, type Component, type Endpoint, type Site } from "caravanserai/camel-core";
import { validatorOf, type Validator } from "caravanserai/camel-jaxb";
import { prepareService, type HttpService } from "caravanserai/camel-jetty";
import { loadDocuments } from "caravanserai/xml-binding";
import { callerOf, checkCall, type Target } from "../calls.ts";
import type { Listeners } from "../listeners.ts";
import { readSettings, refuseExtra, validatedSides } from "../settings.ts";
import { RestClient } from "./client.ts";
import { REST_KIND, REST_OMITTED_HEADERS, type RestSettings } from "./options.ts";
import { readOperations, type RestOperation } from "./resources.ts";
import { RestServer } from "./server.ts";

async function settingsOf(endpoint: Endpoint<typeof REST_KIND.options>, site: Site): Promise<RestSettings> {
  const settings = await readSettings(endpoint, REST_KIND, site);
  const { address, at, abilities, held } = settings;
  if (address === undefined) throw new Problem("OPTION_MISSING", { at, message: 'The endpoint needs an "address".' });
  if (abilities.securityIn ?? abilities.securityOut)
    throw new Problem("OPTION_UNSUPPORTED", {
      at,
      message: "WS-Security is for SOAP, and cannot guard a JAX-RS endpoint.",
    });
  if (held.bindingId !== undefined && !/jaxrs\/?$/.test(String(held.bindingId)))
    throw new Problem("OPTION_UNSUPPORTED", { at, message: `The binding ${held.bindingId} is not supported.` });
  return settings;
}

function targetOf({ address, values }: RestSettings): Target {
  const { throwExceptionOnFailure, ignoreDeleteMethodMessageBody } = values;
  const options = {
    throwExceptionOnFailure,
    okStatusCodeRange: "200-207",
    deleteWithBody: !ignoreDeleteMethodMessageBody,
  };
  return { address: address!, options };
}

async function requestValidator(settings: RestSettings, site: Site): Promise<Validator | undefined> {
  const { held, abilities, at } = settings;
  const written =
    (held.schemaLocations as { schemaLocation?: unknown } | undefined)?.schemaLocation ?? held.schemaLocations;
  const uris = [written ?? [], abilities.schemaLocations ?? []].flat().map((uri) => site.fill(String(uri)));
  if (uris.length > 0)
    return validatorOf(await loadDocuments(uris.map((uri) => pathToFileURL(site.resource(uri)).href)), site);
  if (!validatedSides(settings, true).arriving) return undefined;
  const message = '"schemaValidationEnabled" has no effect here: the endpoint has no "schemaLocations".';
  site.report(new Problem("NO_EFFECT", { at, severity: "warning", message }));
  return undefined;
}

/** A client that goes by method and path needs no class, though Java makes its users name one. */
async function clientOperations(settings: RestSettings, site: Site): Promise<RestOperation[]> {
  const { httpClientAPI, resourceClasses, modelRef } = settings.values;
  const classes = await Promise.all(resourceClasses.map((name) => site.surroundings.classes(name)));
  const isDeclared =
    modelRef !== undefined || settings.held.model !== undefined || classes.some(({ size }) => size > 0);
  return httpClientAPI && !isDeclared ? [] : ((await readOperations(settings, site)) ?? []);
}

export function restComponent(listeners: Listeners): Component {
  const serviceOf = (settings: RestSettings, site: Site): Promise<HttpService> =>
    listeners.serviceAt(settings.address!, settings, { matchOnUriPrefix: true }, site);
  return component({
    schemes: ["cxfrs"],
    summary: "Serves or calls a REST service whose operations a class declares, as in JAX-RS.",
    syntax: "cxfrs:bean:ID, or cxfrs:ADDRESS",
    pathParameters: "beanId:address",
    options: REST_KIND.options,
    omitted: REST_KIND.omitted,
    omittedHeaders: REST_OMITTED_HEADERS,
    lenient: true,
    sharedOut: () => true,
    async prepare(endpoint, site, role) {
      const settings = await settingsOf(endpoint, site);
      if (role !== "consume") {
        await checkCall(endpoint, settings, targetOf(settings), site);
        await clientOperations(settings, site);
        return;
      }
      refuseExtra(settings, "cxfrs", REST_KIND.options);
      await prepareService(await serviceOf(settings, site), site);
      await requestValidator(settings, site);
      await readOperations(settings, site);
    },
    async consume(endpoint, inlet) {
      const settings = await settingsOf(endpoint, inlet);
      const operations = (await readOperations(settings, inlet))!;
      const server = new RestServer(settings, operations, await requestValidator(settings, inlet), inlet);
      const name = settings.values.resourceClasses[0]?.split(".").at(-1) ?? settings.bean?.id ?? inlet.routeId;
      return listeners.serve(name, await serviceOf(settings, inlet), inlet, server);
    },
    async produce(endpoint, site) {
      const settings = await settingsOf(endpoint, site);
      const caller = await callerOf(endpoint, settings, targetOf(settings), site);
      const client = new RestClient(settings, await clientOperations(settings, site), caller, site);
      return (x) => client.call(x);
    },
  });
}
