// Which of an operation's `validate` steps speak of its request, and which of its reply.
import type { ContextDefinition, RouteDefinition, Step } from "caravanserai/routes";

/** The name of a JSON Schema file, or a Standard Schema. */
export type KnownSchema = string | object;

const KEEP_THE_BODY =
  /^(validate|log|wireTap|transacted|throttle|delay|onException|onCompletion|(set|remove)(Header|Property|Properties|Variable)s?)$/;
const JSON_FORMAT = /^(json|jackson)/;

function uriOf({ kind, options }: Step): string {
  return kind === "to" ? String(options?.uri).trim() : "";
}

export function directRoute({ routes }: ContextDefinition, uri: string): RouteDefinition | undefined {
  const nameOf = (written: string): string | undefined => /^direct:(?:\/\/)?([^?]+)/.exec(written.trim())?.[1];
  const name = nameOf(uri);
  return name === undefined ? undefined : routes.find(({ from }) => from.some((source) => nameOf(source.uri) === name));
}

/** The steps that every request passes, with those of this context's `direct:` routes in place of the calls. */
function inlined(steps: readonly Step[], context: ContextDefinition, callers: readonly RouteDefinition[]): Step[] {
  return steps.flatMap((step) => {
    if (String(step.options?.disabled) === "true") return [];
    if (step.kind === "transacted") return inlined(step.steps ?? [], context, callers);
    const route = directRoute(context, uriOf(step));
    return route && !callers.includes(route) ? inlined(route.steps, context, [...callers, route]) : [step];
  });
}

function schemaOf(step: Step): KnownSchema | undefined {
  if (step.kind !== "validate") return /^json-validator:([^?]+)(?:\?(?!.*headerName).*)?$/.exec(uriOf(step))?.[1];
  const file = step.options?.schema as string | undefined;
  if (file === undefined) return step.data as object | undefined;
  return /\.xsd$/i.test(file) ? undefined : file;
}

function changesBody(step: Step): boolean {
  if (step.dataFormat) return !JSON_FORMAT.test(step.dataFormat.name);
  return !KEEP_THE_BODY.test(step.kind) && !/^(log|json-validator):/.test(uriOf(step));
}

/** The request's schema comes before any step that may change the body, and the reply's after the last one. */
export function knownSchemas(
  steps: readonly Step[],
  context: ContextDefinition,
): { request?: KnownSchema; reply?: KnownSchema } {
  const all = inlined(steps, context, []);
  const firstChange = all.findIndex(changesBody);
  const leading = firstChange < 0 ? all : all.slice(0, firstChange);
  const trailing = all.slice(all.findLastIndex(changesBody) + 1);
  return { request: leading.map(schemaOf).find(Boolean), reply: trailing.map(schemaOf).findLast(Boolean) };
}
