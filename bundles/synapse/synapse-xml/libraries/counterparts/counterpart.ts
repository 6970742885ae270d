// What stands in for a Java class of a vendor's connector.
import type { BundleContext } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { permanent, toText } from "caravanserai/values";
import { withCode } from "../../endpoints/delivery.ts";
import { SCOPES } from "../../message/properties.ts";

export interface Setting {
  readonly ctx: BundleContext;
  /** The text of a `<property>` of the `<class>`, or nothing. */
  field(x: Exchange, name: string): string;
}

export type Counterpart = (x: Exchange, setting: Setting) => unknown;

const INVALID_CONFIGURATION = 701_002;

/** A parameter of the template that the class stands in. */
export function parameterOf(x: Exchange, name: string): string {
  return toText(SCOPES.get("func")!(x, name));
}

export function requiredParameter(x: Exchange, name: string): string {
  const value = parameterOf(x, name);
  if (value.trim() !== "") return value;
  throw withCode(permanent(new Error(`The connector needs the parameter "${name}".`)), INVALID_CONFIGURATION);
}
