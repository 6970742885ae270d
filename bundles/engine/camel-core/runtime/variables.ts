import type { RouteExchange } from "./exchange.ts";

/**
 * Where a variable lives, and under which name: `global:` ones in the context, `route:` ones in a route, the rest in
 * the exchange.
 */
function variableHome(x: RouteExchange, name: string): [store: Map<string, unknown>, key: string] {
  const route = x.route;
  if (route && name.startsWith("global:"))
    return [route.deployment.globals(route.contextId), name.slice("global:".length)];
  if (route && name.startsWith("route:")) {
    const [key = "", routeId = route.id] = name.split(":").slice(1).reverse();
    return [(route.deployment.routes.find(({ id }) => id === routeId) ?? route).variables, key];
  }
  return [x.variables, name];
}

export function readVariable(x: RouteExchange, name: string): unknown {
  const [store, key] = variableHome(x, name);
  return store.get(key);
}

export function writeVariable(x: RouteExchange, name: string, value: unknown): void {
  const [store, key] = variableHome(x, name);
  if (value === null || value === undefined) store.delete(key);
  else store.set(key, value);
}

/** Keeps a message's body in a variable, and each header in `header:VARIABLE.NAME`. */
export function receiveInVariable(x: RouteExchange, name: string): void {
  writeVariable(x, name, x.body);
  for (const [header, value] of x.headers) x.variables.set(`header:${name}.${header}`, value);
}

/** Some of Camel's properties are worked out only when they are read. */
export function readProperty(x: RouteExchange, name: string): unknown {
  const value = x.property(name);
  if (value !== undefined) return value;
  if (name === "CamelToEndpoint") return x.toEndpoint;
  return name === "CamelCorrelationId" && x.isCopy ? x.correlationId : undefined;
}
