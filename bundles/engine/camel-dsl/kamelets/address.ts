// What a `kamelet:NAME/ROUTE-ID?parameters` says.
import { optionsIn } from "caravanserai/camel-core";

export interface KameletAddress {
  readonly name: string;
  readonly routeId: string | undefined;
  /** Its file, if that is not found by its name. */
  readonly location: string | undefined;
  readonly parameters: ReadonlyMap<string, string>;
}

export function kameletAddress(uri: string | undefined): KameletAddress | undefined {
  const [, path, query = ""] = /^\s*kamelet:(?:\/\/)?([^?]*)(?:\?([^]*))?$/.exec(uri ?? "") ?? [];
  if (path === undefined) return undefined;
  const parameters = new Map(optionsIn(query));
  const take = (key: string): string | undefined => {
    const value = parameters.get(key);
    parameters.delete(key);
    return value;
  };
  // Some kamelets have a parameter of that name.
  const namesFile = /\.ya?ml$/i.test(parameters.get("location") ?? "");
  const [name, routeId] = path.trim().split("/");
  return {
    name: take("templateId") ?? name!,
    routeId: take("routeId") ?? routeId,
    location: namesFile ? take("location") : undefined,
    parameters,
  };
}
