import { withParameters, type Vocabulary } from "caravanserai/camel-dsl";

export function camelCase(key: string): string {
  return key.replaceAll(/-([a-z])/g, (_whole, letter: string) => letter.toUpperCase());
}

/**
 * One URI from a `uri` and its `parameters`. Graphical editors write "uri: timer", and give the path among the
 * parameters.
 */
export function endpointUri(uri: string, written: ReadonlyMap<string, string>, vocabulary: Vocabulary): string {
  // An HTTP client's parameters may be the query, whose names are the server's.
  const parameters = /^(https?4?|\{\{)/.test(uri)
    ? written
    : new Map([...written].map(([name, value]) => [camelCase(name), value]));
  const scheme = /^([\w-]+):?$/.exec(uri)?.[1];
  const syntax = scheme && vocabulary.pathParameters(scheme);
  if (syntax === undefined) return withParameters(uri, [...parameters]);
  const segments = [...syntax.matchAll(/(\W?)(\w+)/g)].filter(([, , name]) => parameters.has(name!));
  const path = segments
    .map(([, separator, name], index) => (index === 0 ? "" : separator!) + parameters.get(name!)!)
    .join("");
  const whole = path.startsWith(`${scheme}:`) ? path : `${scheme}:${path}`;
  return withParameters(
    whole,
    [...parameters].filter(([name]) => !segments.some((segment) => segment[2] === name)),
  );
}
