// All that an endpoint's messages are held to, once its contract is known.
import { Problem } from "caravanserai";
import type { Site } from "caravanserai/camel-core";
import { validatorOf } from "caravanserai/camel-jaxb";
import type { SoapVersion } from "caravanserai/soap";
import type { XmlNode } from "caravanserai/xml";
import { expandedName, type ReadSettings } from "caravanserai/xml-binding";
import { validatedSides } from "../settings.ts";
import type { Contract, Operation } from "./contract.ts";
import type { SoapSettings } from "./options.ts";
import { namesChecker, securityOf, type Security } from "./security.ts";
import { statedVersion } from "./source.ts";

type Check = ((elements: readonly XmlNode[], subject: string) => void) | undefined;

export interface Terms {
  readonly contract: Contract | undefined;
  readonly format: "POJO" | "PAYLOAD" | "RAW" | "CXF_MESSAGE";
  /** Undefined where nothing states one. */
  readonly version: SoapVersion | undefined;
  /** By the name of the first element in their requests. */
  readonly operations: ReadonlyMap<string, readonly Operation[]>;
  readonly security: Security;
  readonly addressing: boolean;
  readonly checkArriving: Check;
  readonly checkLeaving: Check;
  readonly unwraps: boolean;
  readonly reading: ReadSettings;
}

export function keyOfRequest(first: { name: string; namespace: string } | undefined): string {
  return first ? expandedName(first) : "";
}

function refusal(code: string, { at }: SoapSettings, message: string, hint: string): Problem {
  return new Problem(code, { at, message, hint });
}

async function checkOf(contract: Contract | undefined, settings: SoapSettings, site: Site): Promise<Check> {
  if (!contract)
    throw refusal("OPTION_MISSING", settings, "Schema validation needs a contract.", 'Name it in "wsdlURL".');
  if (contract.operations.some(({ isRpc }) => isRpc))
    throw refusal(
      "OPTION_UNSUPPORTED",
      settings,
      "Schema validation of the RPC style is not supported.",
      "Turn it off: POJO still checks each value's type.",
    );
  const validate = await validatorOf(contract.documents, site);
  return (elements, subject) => {
    for (const element of elements) validate(element.toString(), subject);
  };
}

/** RAW passes an envelope on as it is, and leaves the policy to whoever reads it, unless it is set up to check a token. */
function policyOf(
  contract: Contract | undefined,
  isRaw: boolean,
  settings: SoapSettings,
  isServer: boolean,
  site: Site,
): readonly string[] {
  const assertions = contract?.assertions ?? [];
  if (!isRaw) return assertions;
  if (!isServer || !assertions.includes("UsernameToken")) return [];
  const { abilities, values, at } = settings;
  if (abilities.usesAccounts || abilities.securityIn || values.wssPassword || namesChecker(settings))
    return ["UsernameToken"];
  const message = "The WSDL's policy has no effect here: RAW passes its UsernameToken on unchecked.";
  const hint = 'That is right for a proxy. Otherwise set "wssUsername" and "wssPassword", or a password callback.';
  site.report(new Problem("NO_EFFECT", { at, severity: "warning", message, hint }));
  return [];
}

export async function termsOf(
  contract: Contract | undefined,
  settings: SoapSettings,
  isServer: boolean,
  site: Site,
): Promise<Terms> {
  const { values, abilities } = settings;
  const format = values.dataFormat === "MESSAGE" ? "RAW" : values.dataFormat;
  if (format === "POJO" && !contract)
    throw refusal(
      "OPTION_MISSING",
      settings,
      "POJO, the default data format, needs a contract.",
      'Set "wsdlURL" or "serviceClass", or dataFormat=PAYLOAD.',
    );
  if (format === "POJO" && contract?.isEncoded)
    throw refusal(
      "OPTION_UNSUPPORTED",
      settings,
      "The WSDL uses SOAP's encoding, which POJO does not support.",
      "Use dataFormat=PAYLOAD or RAW.",
    );
  const assertions = [
    ...policyOf(contract, format === "RAW", settings, isServer, site),
    ...(abilities.assertions ?? []),
  ];
  const { arriving, leaving } = validatedSides(settings, isServer);
  const check = arriving || leaving ? await checkOf(contract, settings, site) : undefined;
  const operations = new Map<string, Operation[]>();
  for (const operation of contract?.operations ?? []) {
    const key = keyOfRequest(operation.input.parts[0]);
    operations.set(key, [...(operations.get(key) ?? []), operation]);
  }
  return {
    contract,
    format,
    operations,
    version: contract?.version ?? statedVersion(settings),
    security: await securityOf(settings, assertions, isServer, site),
    addressing:
      values.addressing ||
      abilities.addressing === true ||
      assertions.some((name) => /^(Using)?Addressing$/.test(name)),
    checkArriving: arriving ? check : undefined,
    checkLeaving: leaving ? check : undefined,
    unwraps: values.wrappedStyle && !values.wrapped,
    reading: { strict: values.unmarshalStrictly },
  };
}
