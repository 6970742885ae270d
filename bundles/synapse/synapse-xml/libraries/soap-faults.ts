// Connectors for SOAP services count on FORCE_ERROR_ON_SOAP_FAULT, so it acts on the calls in their templates.
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, isSoap, readFault } from "caravanserai/soap";
import { permanent } from "caravanserai/values";
import { withCode } from "../endpoints/delivery.ts";
import { block, step } from "../flow/steps.ts";
import { envelopeOf, formatOf } from "../message/envelope.ts";
import { isSet } from "../message/state.ts";

export const FORCE_ERROR = "FORCE_ERROR_ON_SOAP_FAULT";
const CUSTOM_ERROR = 500_000;

function failOnFault(x: Exchange): void {
  if (!isSet(x.properties.get(FORCE_ERROR)) || !isSoap(formatOf(x))) return;
  const [first] = bodyOf(envelopeOf(x)).elements;
  if (first?.name === "Fault") throw withCode(permanent(new Error(readFault(first).reason)), CUSTOM_ERROR);
}

export function failingOnFault(element: XmlElement, call: Step): Step {
  return block(element, [call, step(element, FORCE_ERROR, failOnFault)]);
}
