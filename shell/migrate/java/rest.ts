// JAX-RS's annotations, as a class's `static rest`.
import { annotationOf, simpleNameOf, stringsOf, type Annotation, type Outline, type Parameter } from "./outline.ts";

const VERBS = ["GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS"];
const PLACES = ["Path", "Query", "Header", "Cookie", "Form", "Matrix"].map((place) => `${place}Param`);
const VALUE_TYPES: Readonly<Record<string, string>> = {
  int: "int",
  integer: "int",
  long: "long",
  short: "short",
  double: "double",
  float: "float",
  boolean: "boolean",
  bigdecimal: "decimal",
};

/** Also from constants such as `MediaType.APPLICATION_FORM_URLENCODED`. */
function mediaTypesOf(annotation: Annotation | undefined): string[] | undefined {
  const constants = [...(annotation?.text.matchAll(/\b(APPLICATION|TEXT|MULTIPART)_([A-Z_]+)/g) ?? [])].map(
    ([, kind, name]) => `${kind}/${name!.replace("FORM_URL", "X_WWW_FORM_URL").replaceAll("_", "-")}`.toLowerCase(),
  );
  const types = [...stringsOf(annotation).flatMap((text) => text.split(/\s*,\s*/)), ...constants];
  return types.length > 0 ? types : undefined;
}

function addressOf(annotated: Pick<Outline, "annotations">): object {
  return {
    path: stringsOf(annotationOf(annotated, "Path"))[0],
    consumes: mediaTypesOf(annotationOf(annotated, "Consumes")),
    produces: mediaTypesOf(annotationOf(annotated, "Produces")),
  };
}

function parameterOf(parameter: Parameter): object[] {
  const place = annotationOf(parameter, ...PLACES);
  const type = simpleNameOf(parameter.type);
  if (annotationOf(parameter, "Context")) return [];
  if (!place) return [{ body: { String: "string", "byte[]": "bytes", InputStream: "bytes" }[type] ?? "json" }];
  const key = place.name.replace("Param", "").toLowerCase();
  const fallback = stringsOf(annotationOf(parameter, "DefaultValue"))[0];
  return [{ [key]: stringsOf(place)[0] ?? parameter.name, type: VALUE_TYPES[type.toLowerCase()], default: fallback }];
}

/** Nothing for a class without operations. */
export function restOf(
  outline: Outline,
): { readonly address: object; readonly operations: [string, object][] } | undefined {
  const operations = outline.methods.flatMap((method): [string, object][] => {
    const verb = annotationOf(method, ...VERBS);
    if (!verb) return [];
    return [
      [method.name, { method: verb.name, ...addressOf(method), parameters: method.parameters.flatMap(parameterOf) }],
    ];
  });
  return operations.length > 0 ? { address: addressOf(outline), operations } : undefined;
}
