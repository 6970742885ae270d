// Version 1 of the email connector reports in XML, and version 2 in JSON, which a `responseVariable` tells.
import { isProblem } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { XmlNode } from "caravanserai/xml";
import { withCode } from "../../endpoints/delivery.ts";
import { errorCodeOf } from "../../flow/flow.ts";
import { axis2 } from "../../message/state.ts";
import { deliver, type Perform, type Result } from "../connector.ts";
import type { Given } from "../parameters.ts";
import { jsonResult, setXmlResult } from "../results.ts";

const ERROR_CODES = { EMAIL_NOT_FOUND: 700_201, CONNECTIVITY: 700_203, INVALID_CONFIGURATION: 700_204 };

type Kind = keyof typeof ERROR_CODES;

export function failure(kind: Kind, message: string): Error {
  return withCode(new Error(`EMAIL:${kind}: ${message}`), ERROR_CODES[kind]);
}

export function succeeded(x: Exchange, given: Given): Result | undefined {
  if (given.responseVariable !== undefined) return jsonResult({ success: true });
  setXmlResult(x, XmlNode.element("result", "", XmlNode.element("success", "", "true")));
  return undefined;
}

function kindOf(error: unknown): Kind {
  const coded = (Object.keys(ERROR_CODES) as Kind[]).find((kind) => ERROR_CODES[kind] === errorCodeOf(error));
  return coded ?? (isProblem(error) && error.code.startsWith("OPTION_") ? "INVALID_CONFIGURATION" : "CONNECTIVITY");
}

export function reportingFailures(perform: Perform): Perform {
  return async (x, given, connection) => {
    try {
      return await perform(x, given, connection);
    } catch (error) {
      const kind = kindOf(error);
      if (given.responseVariable !== undefined) {
        const described = { code: String(ERROR_CODES[kind]), message: `EMAIL:${kind}` };
        deliver(x, jsonResult({ success: false, error: described }), given);
        axis2.set(x, "HTTP_SC", "500");
      }
      throw withCode(error as Error, ERROR_CODES[kind]);
    }
  };
}
