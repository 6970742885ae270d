import { Problem } from "caravanserai";
import { andThen, component, type Component, type Endpoint, type Site } from "caravanserai/camel-core";
import { prepareService, type HttpService } from "caravanserai/camel-jetty";
import { expandedName } from "caravanserai/xml-binding";
import { callerOf, checkCall, type Target } from "../calls.ts";
import type { Listeners } from "../listeners.ts";
import { ownOf, type Own } from "../own.ts";
import { heldBeans, readSettings, refuseExtra } from "../settings.ts";
import { namedOperation, SOAP_CALL, SoapClient } from "./client.ts";
import type { Contract } from "./contract.ts";
import { SOAP_KIND, SOAP_OMITTED_HEADERS, type SoapSettings } from "./options.ts";
import { securityOf } from "./security.ts";
import { implementationOf, SoapServer } from "./server.ts";
import { contractSource, onceKnown, type ContractSource } from "./source.ts";
import { termsOf } from "./terms.ts";

type SoapEndpoint = Endpoint<typeof SOAP_KIND.options>;

interface Described {
  readonly settings: SoapSettings;
  readonly implementor: Own | undefined;
  readonly source: ContractSource;
  /** Where it needs no fetching. */
  readonly contract: Contract | undefined;
  readonly demandsToken: boolean;
}

async function describe(endpoint: SoapEndpoint, isServer: boolean, site: Site): Promise<Described> {
  const settings = await readSettings(endpoint, SOAP_KIND, site);
  refuseExtra(settings, "cxf", SOAP_KIND.options);
  // Before the contract, so that a missing class hides nothing that could never run.
  const { demandsToken } = await securityOf(settings, settings.abilities.assertions ?? [], isServer, site);
  const [written] = ["implementor", "serviceBean"].flatMap((name) => heldBeans(settings, name, site));
  const implementor = written === undefined ? undefined : await ownOf(written, site);
  const source = await contractSource(endpoint, settings, implementor, site);
  return {
    settings,
    implementor,
    source,
    demandsToken,
    contract: source.kind === "local" ? source.contract : undefined,
  };
}

function addressOf({ address, at }: SoapSettings, contract: Contract | undefined): string {
  const found = address ?? contract?.addressElement?.attribute("location");
  if (found) return found;
  throw new Problem("OPTION_MISSING", { at, message: 'The endpoint needs an "address".' });
}

function targetOf(settings: SoapSettings, contract: Contract | undefined): Target {
  const { defaultOperationName, defaultOperationNamespace, portName } = settings.values;
  if (contract && defaultOperationName !== undefined)
    namedOperation(contract, defaultOperationName, defaultOperationNamespace);
  return {
    address: addressOf(settings, contract),
    port: contract ? expandedName(contract.port) : portName,
    options: SOAP_CALL,
  };
}

/** Only a warning, since a proxy in front may see to it. */
function reportUnmetTls(
  { settings, contract }: Described,
  { secure, options, defaults }: HttpService,
  site: Site,
): void {
  const assertions = [...(contract?.assertions ?? []), ...(settings.abilities.assertions ?? [])];
  const warn = (demand: string, hint: string): void => {
    const message = `The policy demands ${demand}, and this endpoint does not.`;
    site.report(new Problem("NO_EFFECT", { at: settings.at, severity: "warning", message, hint }));
  };
  if (assertions.includes("HttpsToken") && !secure)
    warn("HTTPS", "Give it an https address, or name a certificate in etc/http.cfg.");
  else if (assertions.includes("RequireClientCertificate") && !(options.trust ?? defaults.trust))
    warn("a client's certificate", 'Name the authorities that sign those in "trust".');
}

export function soapComponent(listeners: Listeners): Component {
  const serviceOf = ({ settings, contract, demandsToken }: Described, site: Site): Promise<HttpService> => {
    const hasToken = demandsToken || contract?.assertions.includes("UsernameToken");
    const options = { httpMethodRestrict: ["GET", "POST"] };
    return listeners.serviceAt(
      addressOf(settings, contract),
      settings,
      options,
      site,
      settings.abilities.usesAccounts === true && !hasToken,
    );
  };
  return component({
    schemes: ["cxf"],
    summary: "Serves or calls a SOAP service.",
    syntax: "cxf:bean:ID, or cxf:ADDRESS",
    pathParameters: "beanId:address",
    options: SOAP_KIND.options,
    omitted: SOAP_KIND.omitted,
    omittedHeaders: SOAP_OMITTED_HEADERS,
    lenient: true,
    sharedOut: () => true,
    async prepare(endpoint, site, role) {
      const described = await describe(endpoint, role === "consume", site);
      const { settings, source, contract } = described;
      const isKnown = source.kind === "local" || source.kind === "none";
      if (isKnown) await termsOf(contract, settings, role === "consume", site);
      if (source.kind === "later" && settings.address === undefined) return;
      if (role === "consume") {
        const service = await serviceOf(described, site);
        reportUnmetTls(described, service, site);
        await prepareService(service, site);
      } else if (isKnown || settings.address !== undefined)
        await checkCall(endpoint, settings, targetOf(settings, contract), site);
    },
    async consume(endpoint, inlet) {
      const described = await describe(endpoint, true, inlet);
      const { settings, source, implementor, contract } = described;
      const terms = await onceKnown(source, (known) => {
        if (implementor) for (const operation of known?.operations ?? []) implementationOf(implementor, operation);
        return termsOf(known, settings, true, inlet);
      });
      const service = await serviceOf(described, inlet);
      const name = contract?.port.name ?? settings.bean?.id ?? inlet.routeId;
      return listeners.serve(name, service, inlet, new SoapServer(settings, terms, implementor, service.path, inlet));
    },
    async produce(endpoint, site) {
      const { settings, source } = await describe(endpoint, false, site);
      const client = await onceKnown(source, async (contract) => {
        const target = targetOf(settings, contract);
        const terms = await termsOf(contract, settings, false, site);
        return new SoapClient(settings, terms, target.address, await callerOf(endpoint, settings, target, site), site);
      });
      return (x) => andThen(client(), (ready) => ready.call(x));
    },
  });
}
