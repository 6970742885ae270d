// Where an endpoint's contract comes from.
import { pathToFileURL } from "node:url";
import { Problem } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import { simpleName, type Endpoint, type RunningSite, type Site } from "caravanserai/camel-core";
import { oauth2Options } from "caravanserai/camel-http";
import type { SoapVersion } from "caravanserai/soap";
import { bodyText } from "caravanserai/values";
import { classNameOf, declarationInvalid, loadDocuments, readLocal } from "caravanserai/xml-binding";
import { callerOf } from "../calls.ts";
import { declaredIn, declaringClass, type Own } from "../own.ts";
import type { Contract } from "./contract.ts";
import { declaredContract, type SoapDeclaration } from "./declared.ts";
import type { SoapSettings } from "./options.ts";
import { readContract, type PortChoice } from "./wsdl.ts";

const EXAMPLE = '"static soap = { operations: { … } }"; or name the WSDL in wsdlURL';
const WSDL_FILE = /^(?!(.*\/)?(node_modules|target)\/).*\.wsdl$/i;
const PORT_TYPE = /<(?:[\w.-]+:)?portType\s[^>]*\bname\s*=\s*["']([^"']+)/g;

/**
 * `none`: any message is taken. `later`: the class is a service, which is there only when the bundle starts.
 * `remote`: a part must be fetched, which waits for the first message so that the route starts while its server is down.
 */
export type ContractSource =
  | { readonly kind: "none" | "later" }
  | { readonly kind: "local"; readonly contract: Contract }
  | { readonly kind: "remote"; fetch(): Promise<Contract> };

export function statedVersion({ values, abilities }: SoapSettings): SoapVersion | undefined {
  const { bindingId } = values;
  if (bindingId === undefined) return abilities.soap12 ? "soap12" : undefined;
  if (/soap12|2003\/05\/soap/.test(bindingId)) return "soap12";
  if (/soap/.test(bindingId)) return "soap11";
  throw new Problem("OPTION_UNSUPPORTED", {
    message: `The binding ${bindingId} is not supported.`,
    hint: "For XML without an envelope, use cxfrs: or jetty:.",
  });
}

const isRemote = (location: string): boolean => /^https?:/i.test(location);

function fetcher(
  endpoint: Endpoint,
  settings: SoapSettings,
  start: string,
  site: RunningSite,
): (location: string) => Promise<string> {
  const noGrant = readOptions(oauth2Options, [], { subject: "cxf:", at: site.at });
  const noLogin = { authUsername: undefined, authPassword: undefined, authBearerToken: undefined, ...noGrant };
  return async (location) => {
    if (!isRemote(location)) return readLocal(location);
    // The login is for the service's own hosts, and not for whichever one its WSDL imports from.
    const isOwn = [start, settings.address].some(
      (own) => own && URL.canParse(own) && new URL(own).origin === new URL(location).origin,
    );
    const options = { httpMethod: "GET", followRedirects: true, ...(!isOwn && noLogin) };
    const [address = "", query] = location.split(/\?(.*)/s);
    const caller = await callerOf(endpoint, settings, { address, options }, site);
    const request = site.createExchange();
    if (query) request.headers.set("CamelHttpQuery", query);
    await caller.send(request);
    return bodyText(request);
  };
}

async function fromWsdl(
  written: string,
  choice: PortChoice,
  endpoint: Endpoint,
  settings: SoapSettings,
  site: Site,
): Promise<ContractSource> {
  const start = isRemote(written) ? new URL(written).href : pathToFileURL(site.resource(written)).href;
  const needsFetching = new Error("A part of the WSDL is remote.");
  try {
    const documents = await loadDocuments([start], (location) => {
      if (isRemote(location)) throw needsFetching;
      return readLocal(location);
    });
    return { kind: "local", contract: readContract(documents, choice) };
  } catch (error) {
    if (error !== needsFetching) throw error;
    const read = fetcher(endpoint, settings, start, site as RunningSite);
    return { kind: "remote", fetch: async () => readContract(await loadDocuments([start], read), choice) };
  }
}

/** The bundle's WSDL from which Java's tools would have made an interface of this name. */
function wsdlOfClass(className: string, site: Site): string | undefined {
  const paths = site.surroundings.files.filter((path) => WSDL_FILE.test(path));
  const texts = new Map(paths.map((path) => [path, readLocal(pathToFileURL(site.resource(path)).href)]));
  const declaring = paths.find((path) =>
    [...texts.get(path)!.matchAll(PORT_TYPE)].some(([, name]) => classNameOf(name!) === simpleName(className)),
  );
  // The port type may stand in a file of its own, which the one with the service imports.
  const importing = paths.find(
    (path) => path !== declaring && texts.get(path)!.includes(`${declaring?.split("/").at(-1)}"`),
  );
  return importing ?? declaring;
}

export async function contractSource(
  endpoint: Endpoint,
  settings: SoapSettings,
  implementor: Own | undefined,
  site: Site,
): Promise<ContractSource> {
  const { wsdlURL, serviceClass, serviceName, portName } = settings.values;
  const portType = serviceClass && simpleName(serviceClass);
  const choice = { serviceName, portName, portType, version: statedVersion(settings) };
  if (wsdlURL) return fromWsdl(wsdlURL, choice, endpoint, settings, site);
  const isPlainName = serviceClass !== undefined && !serviceClass.startsWith("#");
  const hasOwn = isPlainName && (await site.surroundings.classes(serviceClass)).size > 0;
  const generatedFrom = isPlainName && !hasOwn ? wsdlOfClass(serviceClass, site) : undefined;
  if (generatedFrom) return fromWsdl(generatedFrom, choice, endpoint, settings, site);
  const usesImplementor = serviceClass === undefined || (implementor !== undefined && !hasOwn);
  const own = usesImplementor ? implementor : await declaringClass(serviceClass, site, EXAMPLE);
  if (!own) return { kind: "none" };
  if (own.declaration === undefined) return { kind: "later" };
  const declaration = declaredIn(own, "soap") as SoapDeclaration | undefined;
  if (!declaration) throw declarationInvalid(own.name, "declares no service", `Give it ${EXAMPLE}.`);
  if (declaration.wsdl === undefined)
    return { kind: "local", contract: declaredContract(own.name, declaration, choice) };
  const names = { serviceName: serviceName ?? declaration.serviceName, portName: portName ?? declaration.portName };
  return fromWsdl(declaration.wsdl, { ...choice, ...names }, endpoint, settings, site);
}

/** Makes what depends on the contract: now, or at its first use if that must be fetched. A failure is tried again. */
export async function onceKnown<T>(
  source: ContractSource,
  make: (contract: Contract | undefined) => Promise<T>,
): Promise<() => T | Promise<T>> {
  if (source.kind !== "remote") {
    const made = await make(source.kind === "local" ? source.contract : undefined);
    return () => made;
  }
  let known: T | Promise<T> | undefined;
  const load = async (): Promise<T> => {
    try {
      known = await make(await source.fetch());
      return known;
    } catch (error) {
      known = undefined;
      throw error;
    }
  };
  return () => {
    known ??= load();
    return known;
  };
}
