// The operations of a JAX-RS service: declared by a class in `static rest`, where Java has annotations, or in CXF's model.
import { pathToFileURL } from "node:url";
import { Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { Site } from "caravanserai/camel-core";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import { checkKeys, declarationInvalid, Layouts, readLocal, type SimpleType } from "caravanserai/xml-binding";
import { declaredIn, declaringClass, ownOf, type Own } from "../own.ts";
import { heldBeans, nested } from "../settings.ts";
import { entityOf, type Entity, type EntityType } from "./entities.ts";
import type { RestSettings } from "./options.ts";
import { PathTemplate } from "./templates.ts";

const PLACES = ["path", "query", "header", "cookie", "form", "matrix"] as const;
export type Place = (typeof PLACES)[number];

/** `{ query: "page", type: "int", default: "1" }`, with the place as its first key. A list takes a repeated one. */
export type ValueDeclaration = { readonly [P in Place]?: string } & {
  readonly type?: string | readonly string[];
  readonly default?: string | number | boolean;
};

export interface RestOperationDeclaration {
  readonly method: string;
  readonly path?: string;
  readonly consumes?: string | readonly string[];
  readonly produces?: string | readonly string[];
  /** In the order of the method's. */
  readonly parameters?: readonly (ValueDeclaration | { readonly body: EntityType })[];
  /** Needed for a reply in XML, and by a client. */
  readonly returns?: EntityType;
  /** The caller gets 202 and no body. */
  readonly oneWay?: boolean;
}

export interface RestDeclaration {
  readonly path?: string;
  readonly consumes?: string | readonly string[];
  readonly produces?: string | readonly string[];
  readonly operations: Readonly<Record<string, RestOperationDeclaration>>;
}

export interface ValueParameter {
  readonly place: Place;
  readonly name: string;
  readonly type: SimpleType;
  readonly many: boolean;
  readonly fallback: string | undefined;
}

export type Parameter = ValueParameter | { readonly place: "body"; readonly entity: Entity };

export interface RestOperation {
  readonly name: string;
  readonly method: string;
  readonly template: PathTemplate;
  readonly consumes: readonly string[];
  readonly produces: readonly string[];
  readonly parameters: readonly Parameter[];
  readonly returns: Entity | undefined;
  readonly oneWay: boolean;
  /** The bean whose method it is, if one is given. */
  readonly implementor: Own | undefined;
}

const EXAMPLE = '"static rest = { path, operations: { … } }"';
const OPERATION_KEYS = ["method", "path", "consumes", "produces", "parameters", "returns", "oneWay"];
const JAVA_TYPES = new Map(Object.entries({ integer: "int", bigdecimal: "decimal", biginteger: "integer" }));

function typesIn(written: string | readonly string[] | undefined): string[] {
  return [written ?? []].flat().flatMap((list) =>
    list
      .split(",")
      .map((type) => type.trim())
      .filter(Boolean),
  );
}

function parameterOf(
  written: NonNullable<RestOperationDeclaration["parameters"]>[number],
  template: PathTemplate,
  layouts: Layouts,
  operation: string,
): Parameter {
  const subject = `A parameter of ${operation}`;
  checkKeys(written, "body" in written ? ["body"] : [...PLACES, "type", "default"], subject);
  if ("body" in written) return { place: "body", entity: entityOf(written.body, layouts, subject) };
  const [place, second] = PLACES.filter((candidate) => written[candidate] !== undefined);
  if (!place || second) throw declarationInvalid(subject, `needs one of: body, ${PLACES.join(", ")}`);
  const name = written[place]!;
  if (place === "path" && !template.names.includes(name))
    throw declarationInvalid(
      subject,
      `is "${name}", which ${template.text || "/"} does not have`,
      didYouMean(name, template.names),
    );
  const { type, many = false } = layouts.field("value", written.type ?? "string", "", subject);
  if (type.kind !== "simple") throw declarationInvalid(subject, "must have a simple type, such as int");
  return { place, name, type, many, fallback: written.default === undefined ? undefined : String(written.default) };
}

function operationsOf(className: string, declaration: RestDeclaration, implementor: Own | undefined): RestOperation[] {
  checkKeys(declaration, ["path", "consumes", "produces", "operations"], `"static rest" of ${className}`);
  const layouts = new Layouts("", className.split(".").slice(0, -1).join("."));
  return Object.entries(declaration.operations ?? {}).map(([name, written]) => {
    const subject = `the operation "${name}" of ${className}`;
    checkKeys(written, OPERATION_KEYS, `The operation "${name}" of ${className}`);
    if (!/^[A-Za-z]+$/.test(written.method ?? ""))
      throw declarationInvalid(`The operation "${name}" of ${className}`, 'needs a "method", such as GET');
    const template = new PathTemplate(declaration.path ?? "", written.path ?? "");
    const parameters = (written.parameters ?? []).map((parameter) =>
      parameterOf(parameter, template, layouts, subject),
    );
    if (parameters.filter(({ place }) => place === "body").length > 1)
      throw declarationInvalid(`The operation "${name}" of ${className}`, "has two bodies");
    return {
      name,
      template,
      parameters,
      implementor,
      method: written.method.toUpperCase(),
      consumes: typesIn(written.consumes ?? declaration.consumes),
      produces: typesIn(written.produces ?? declaration.produces),
      returns:
        written.returns === undefined ? undefined : entityOf(written.returns, layouts, `The result of ${subject}`),
      oneWay: written.oneWay === true,
    };
  });
}

/** An element of a model file, in the form that nested settings have. */
function settingsOf({ attributes, elements }: XmlNode): Record<string, unknown> {
  const table: Record<string, unknown> = Object.fromEntries(attributes.map(({ name, value }) => [name, value]));
  for (const child of elements)
    table[child.name] = [...((table[child.name] as unknown[] | undefined) ?? []), settingsOf(child)];
  return table;
}

const itemsOf = (holder: unknown, name: string): unknown[] =>
  [(Object(holder) as Record<string, unknown>)[name] ?? []].flat();
const textIn = (holder: unknown, name: string): string | undefined => nested(holder, name) as string | undefined;

function modelParameter(param: unknown): ValueDeclaration | { body: EntityType } {
  const place = textIn(param, "type")?.toLowerCase() ?? "request_body";
  const className = (textIn(param, "class") ?? "String").split(".").at(-1)!.toLowerCase();
  if (place === "request_body") return { body: className === "string" ? "string" : "bytes" };
  return {
    [place]: textIn(param, "name"),
    type: JAVA_TYPES.get(className) ?? className,
    default: textIn(param, "defaultValue"),
  };
}

function modelOperations(model: unknown): RestOperation[] {
  return itemsOf(model, "resource").flatMap((resource) => {
    const common = (holder: unknown): object => ({
      path: textIn(holder, "path"),
      consumes: textIn(holder, "consumes"),
      produces: textIn(holder, "produces"),
    });
    const operations = itemsOf(resource, "operation").map((operation) => [
      textIn(operation, "name"),
      {
        ...common(operation),
        method: textIn(operation, "verb"),
        oneWay: textIn(operation, "oneway") === "true",
        parameters: itemsOf(operation, "param")
          .filter((param) => textIn(param, "type") !== "CONTEXT")
          .map(modelParameter),
      },
    ]);
    const declaration = {
      ...common(resource),
      operations: Object.fromEntries(operations) as RestDeclaration["operations"],
    };
    return operationsOf(textIn(resource, "name") ?? "the model", declaration, undefined);
  });
}

function declaredOperations(own: Own, implementor: Own | undefined): RestOperation[] {
  const declaration = declaredIn(own, "rest") as RestDeclaration | undefined;
  if (!declaration) throw declarationInvalid(own.name, "declares no operations", `Give it ${EXAMPLE}.`);
  return operationsOf(own.name, declaration, implementor);
}

/** In the order in which they are tried. Undefined at `prepare` if a class is not known yet. */
export async function readOperations(settings: RestSettings, site: Site): Promise<RestOperation[] | undefined> {
  const { modelRef, resourceClasses, serviceBeans, performInvocation } = settings.values;
  const file = modelRef && parseDocument(readLocal(pathToFileURL(site.resource(modelRef)).href), modelRef).elements[0];
  const modelled = [settings.held.model, file && settingsOf(file)].flatMap(modelOperations);
  const beans: Own[] = [];
  const written = heldBeans(settings, "serviceBeans", site);
  for (const bean of written.length > 0 ? written : serviceBeans.flatMap((names) => names.split(/\s+/)))
    beans.push(await ownOf(bean, site));
  const invokes = performInvocation || settings.bean?.className.endsWith("FactoryBean");
  const classes: Own[] = [];
  for (const name of modelled.length > 0 ? [] : resourceClasses)
    classes.push(invokes && beans.length === 0 ? await ownOf(name, site) : await declaringClass(name, site, EXAMPLE));
  if ([...beans, ...classes].some(({ declaration }) => declaration === undefined)) return undefined;
  const [lone] = beans.length === 1 ? beans : [];
  const isDeclaredElsewhere = (bean: Own): boolean => bean === lone && classes.length + modelled.length > 0;
  const operations = [
    ...modelled.map((operation) => ({ ...operation, implementor: lone })),
    ...classes.flatMap((own) => declaredOperations(own, lone ?? own)),
    ...beans.filter((bean) => !isDeclaredElsewhere(bean)).flatMap((bean) => declaredOperations(bean, bean)),
  ];
  if (operations.length > 0) return operations.toSorted((a, b) => PathTemplate.compare(a.template, b.template));
  throw new Problem("OPTION_MISSING", {
    at: settings.at,
    message: "The endpoint has no operations.",
    hint: `Name a class with ${EXAMPLE} in "resourceClasses".`,
  });
}
