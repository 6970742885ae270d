// Connectors' classes that make a request's path and query of the operation's parameters.
import type { Exchange } from "caravanserai/routes";
import { toText, validationError } from "caravanserai/values";
import { parameterOf, requiredParameter, type Counterpart, type Setting } from "./counterpart.ts";

const SALESFORCE_VERSION = "v60.0";
const SALESFORCE_BASE = "/services/data/";

/** `nameOf` gives the name that the API has for a parameter of the operation. */
function setUrl(x: Exchange, path: string, setting: Setting, nameOf: (parameter: string) => string): void {
  const listed = (field: string): string[] => setting.field(x, field).split(",").filter(Boolean);
  let filled = path;
  for (const parameter of listed("pathParameters")) {
    const value = requiredParameter(x, parameter);
    if (/^\.\.?$/.test(value)) throw validationError(`The parameter "${parameter}" would leave the operation's path.`);
    filled = filled.replaceAll(`{${nameOf(parameter)}}`, encodeURIComponent(value));
  }
  const query = listed("queryParameters")
    .filter((parameter) => parameterOf(x, parameter) !== "")
    .map((parameter) => `${nameOf(parameter)}=${encodeURIComponent(parameterOf(x, parameter))}`);
  x.properties.set("uri.var.urlPath", filled);
  x.properties.set("uri.var.urlQuery", query.length === 0 ? "" : `?${query.join("&")}`);
}

/** The class that WSO2's generator writes for an OpenAPI description. */
export function generatedUrl(names: ReadonlyMap<string, string>): Counterpart {
  return (x, setting) => setUrl(x, setting.field(x, "operationPath"), setting, (name) => names.get(name) ?? name);
}

export const salesforceUrl: Counterpart = (x, setting) => {
  const version = toText(x.properties.get("_OH_INTERNAL_API_VERSION_")) || SALESFORCE_VERSION;
  const written = setting.field(x, "resourcePath").replaceAll("{$version}", () => version);
  const path = written.startsWith(SALESFORCE_BASE)
    ? written
    : `${SALESFORCE_BASE}${version}/${written.replace(/^\//, "")}`;
  x.properties.set("uri.var.auth", toText(x.properties.get("_OH_INTERNAL_INSTANCE_URL_")));
  setUrl(x, path, setting, (name) => name);
};
