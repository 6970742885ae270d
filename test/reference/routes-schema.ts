// The schema of YAML route files: the descriptions, in the forms that camel-yaml reads.
import * as rest from "../../bundles/components/camel-jetty/rest/options.ts";
import { DIALECTS } from "../../bundles/engine/camel-core/breaker/dialects.ts";
import { ROUTE } from "../../bundles/engine/camel-core/compile/context.ts";
import { ENDPOINT_OMITTED } from "../../bundles/engine/camel-core/compile/endpoints.ts";
import { ERROR_HANDLER } from "../../bundles/engine/camel-core/errors/compile.ts";
import { BUILT_IN_STEPS } from "../../bundles/engine/camel-core/patterns/index.ts";
import { shapeOf } from "../../bundles/engine/camel-core/spi/step.ts";
import * as elements from "../../bundles/engine/camel-dsl/elements.ts";
import { TOP_LEVEL } from "../../bundles/engine/camel-yaml/elements.ts";
import { escapeRegExp } from "../../core/internal/index.ts";
import { closedObject, oneOrMany, optionMembers, ref, SCALAR, valueDefinitions } from "./schema-parts.ts";

const PLACEHOLDER = [ref("placeholder")];
const text = (doc, more = {}) => ({ doc, schema: ref("text"), ...more });
const byName = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]));
const STEPS = { steps: { schema: ref("steps") } };
const ADDRESS = { parameters: { doc: "The endpoint's options.", schema: { type: ["object", "array", "null"] } } };

/** Camel 2 wrote `executorServiceRef` for `executorService`. */
const withoutEffect = (omitted = []) =>
  omitted
    .filter(({ verdict }) => verdict === "no effect")
    .flatMap(({ names }) => names.flatMap((it) => [it, `${it}Ref`]));

/** `forms` are the types that it may have besides a table. */
function element({ options = {}, omitted } = {}, members = {}, { forms = ["null"], tolerated = [] } = {}) {
  const all = { id: text(), description: text(), ...optionMembers(options, PLACEHOLDER), ...members };
  const table = closedObject(all, ["customId", "note", ...withoutEffect(omitted), ...tolerated]);
  return { ...table, type: ["object", ...forms], ...(forms.includes("array") && { items: ref("step") }) };
}

/** For a choice among described things, each under its definition `PREFIX.NAME`. */
function choices(prefix, descriptions) {
  const named = descriptions.flatMap(({ names, summary }) =>
    names.map((name) => [name, { doc: summary, schema: ref(`${prefix}.${names[0]}`) }]),
  );
  return Object.fromEntries(named);
}

function definitionsOf(prefix, descriptions, make) {
  return Object.fromEntries(descriptions.map((one) => [`${prefix}.${(one.names ?? one.schemes)[0]}`, make(one)]));
}

function languageSchema(language) {
  const members = {
    expression: text("The expression's text."),
    resultType: text("The type to convert the value to.", { aliases: ["resultTypeName"] }),
    trim: { doc: "Trims the text. Default: true.", schema: ref("flag") },
    namespace: { doc: "XML namespaces by prefix.", schema: { type: ["object", "array"] } },
  };
  return element(language, members, { forms: SCALAR });
}

/** What a data format takes as a list or a table is described as text. */
function dataFormatSchema(format) {
  const { options } = format;
  const loose = Object.keys(options).filter((name) => ["text", "list"].includes(options[name].kind));
  return element(
    format,
    byName(loose, (name) => ({ ...options[name], schema: {} })),
  );
}

function parametersSchema({ options, omitted = [], lenient, pathParameters = "" }) {
  const path = (typeof pathParameters === "object" ? Object.values(pathParameters).join(" ") : pathParameters).match(
    /\w+/g,
  );
  const members = { ...byName(path ?? [], () => text("Part of the path.")), ...optionMembers(options, PLACEHOLDER) };
  // The URI may hold what is required.
  const {
    required: _,
    type: __,
    ...table
  } = closedObject(members, ["exchangePattern", ...withoutEffect([...omitted, ...ENDPOINT_OMITTED])]);
  table.patternProperties["^consumer(\\.|$)"] = true;
  return { ...table, additionalProperties: lenient === true };
}

/** Gives `parameters` the options of the component that `uri` names. */
function endpointSchema(components) {
  const cases = components.map(({ schemes }) => {
    const uri = { type: "string", pattern: `^(${schemes.map(escapeRegExp).join("|")})(:|$)` };
    const parameters = { properties: { parameters: ref(`parameters.${schemes[0]}`) } };
    const otherScheme = { not: { type: "object", properties: { uri }, required: ["uri"] } };
    return { if: otherScheme, else: parameters };
  });
  return { allOf: cases };
}

/** The named expressions and exception classes among these names. An option may have the name of an expression. */
function heldMembers(names, options = {}) {
  const own = optionMembers(options, PLACEHOLDER);
  return byName(names, (name) => {
    if (name === "exception") return { doc: "Class names.", schema: ref("list") };
    if (!own[name]) return { schema: ref("expression") };
    return { ...own[name], schema: { anyOf: [own[name].schema, { type: "object", allOf: [ref("expression")] }] } };
  });
}

function stepSchema(kind, { languages, formats }) {
  const shape = shapeOf(kind);
  const [name] = kind.names;
  const clauses = BUILT_IN_STEPS.filter((clause) => kind.names.includes(clause.shape?.parent));
  const parts = Object.entries(shape.parts ?? {}).map(([partName, part]) => [
    partName,
    { aliases: part.aliases, schema: element(part, heldMembers(part.holds ?? [], part.options)) },
  ]);
  const isEndpoint = "uri" in kind.options || shape.givesEndpoints;
  const members = {
    disabled: { doc: "Leaves the step out.", schema: ref("flag") },
    inheritErrorHandler: { doc: "Whether the route's error handler sees its failures.", schema: ref("flag") },
    ...(shape.expression && { ...languages, expression: { schema: ref("expression") } }),
    ...(shape.dataFormat && formats),
    ...optionMembers(kind.options, PLACEHOLDER),
    ...heldMembers([...(shape.expressions ?? []), ...(shape.exceptions ? ["exception"] : [])], kind.options),
    ...(name.startsWith("intercept") && { when: { schema: {} } }),
    ...Object.fromEntries(parts),
    ...Object.fromEntries(
      clauses.map(({ names: [clause], summary }) => [clause, { doc: summary, schema: clauseSchema(clause) }]),
    ),
    ...(/^set(Header|Variable)s$/.test(name) && {
      [name.slice("set".length).toLowerCase()]: { schema: oneOrMany(ref(`step.${name.slice(0, -1)}`)) },
    }),
    ...(isEndpoint && ADDRESS),
    ...(shape.steps && STEPS),
  };
  const forms = [...(shape.shorthand ? SCALAR : ["null"]), ...(shape.steps ? ["array"] : [])];
  const tolerated = shape.expression ? elements.LANGUAGES : [];
  return {
    ...element({ omitted: kind.omitted }, members, { forms, tolerated }),
    ...(isEndpoint && { allOf: [ref("endpoint")] }),
  };
}

/** A list under `otherwise` or `doFinally` holds steps; under other clauses it repeats the clause. */
function clauseSchema(name) {
  return ["otherwise", "doFinally", "onFallback"].includes(name) ? ref(`step.${name}`) : oneOrMany(ref(`step.${name}`));
}

/** The lists of a route configuration may repeat their own name in each item. */
function handlerMembers() {
  const repeatable = (name, schema) => ({
    schema: oneOrMany({ anyOf: [schema, closedObject({ [name]: { schema } })] }),
  });
  return {
    ...byName(elements.HANDLERS, (name) => repeatable(name, ref(`step.${name}`))),
    errorHandler: { schema: ref("errorHandler") },
  };
}

function errorHandlerSchema() {
  const { redeliveryPolicy } = shapeOf(BUILT_IN_STEPS.find(({ names }) => names[0] === "onException")).parts;
  const policy = {
    redeliveryPolicy: { doc: "How often, and when, a step is tried again.", schema: ref("redeliveryPolicy") },
  };
  const kinds = byName([...elements.ERROR_HANDLER_TYPES.keys()], () => ({ schema: ref("errorHandlerKind") }));
  const reference = element({}, { ref: text("The id of an error handler.") }, { forms: SCALAR });
  return {
    redeliveryPolicy: element(redeliveryPolicy),
    errorHandlerKind: element(ERROR_HANDLER, policy, { forms: SCALAR }),
    errorHandler: element(ERROR_HANDLER, { ...policy, ...kinds, refErrorHandler: { schema: reference } }),
  };
}

function restSchemas() {
  const security = ["security", "securityDefinitions", "securityRequirements"];
  const verb = {
    to: { schema: ref("step.to") },
    toD: { schema: ref("step.toD") },
    route: { schema: element(ROUTE, STEPS) },
    param: { schema: oneOrMany(element({ options: rest.paramOptions }, {}, { tolerated: ["examples"] })) },
  };
  const verbs = byName(elements.REST_VERBS, () => ({ schema: oneOrMany(ref("verb")) }));
  const properties = byName(elements.REST_PROPERTIES, () => ({ schema: { type: ["array", "object"] } }));
  return {
    verb: element({ options: rest.verbOptions }, verb, {
      tolerated: ["method", "responseMessage", "steps", ...security],
    }),
    rest: element(
      { options: rest.restOptions },
      { ...verbs, openApi: { schema: element({ options: rest.openApiOptions }, {}, { forms: SCALAR }) } },
      { tolerated: security },
    ),
    restConfiguration: element({ options: rest.configurationOptions }, properties),
  };
}

function routeSchemas(formats) {
  const source = {
    uri: text("The endpoint that messages come from."),
    variableReceive: text("Moves the body that arrives into this variable."),
    ...ADDRESS,
    ...STEPS,
  };
  const route = {
    from: { schema: ref("from"), required: true },
    routeConfigurationId: text("The route configurations that apply to it."),
    ...handlerMembers(),
    ...STEPS,
  };
  const parameter = (members) => ({ schema: oneOrMany(element({}, { name: text(), ...members }, { forms: [] })) });
  const bean = {
    name: text("The name by which routes refer to it."),
    type: text("Its class."),
    properties: { schema: { type: ["object", "null"] } },
    constructors: { schema: { type: ["object", "array"] } },
  };
  const template = {
    parameters: parameter({ defaultValue: text(), required: { schema: ref("flag") } }),
    from: { schema: ref("from") },
    route: { schema: ref("route") },
    ...STEPS,
  };
  const templated = {
    routeTemplateRef: text("The template's id."),
    ...byName(["routeId", "prefixId", "group"], () => text()),
    parameters: parameter({ value: text() }),
  };
  return {
    from: { ...element({}, source, { forms: ["string"], tolerated: ["ref"] }), allOf: [ref("endpoint")] },
    route: element(ROUTE, route, { forms: [], tolerated: ["routeProperty", "inputType", "outputType"] }),
    routeConfiguration: element({}, handlerMembers()),
    routeTemplate: element({}, template),
    templatedRoute: element({}, templated),
    beans: oneOrMany({ ...element({}, bean, { forms: [] }), additionalProperties: ref("text") }),
    dataFormats: oneOrMany(closedObject(formats)),
  };
}

/** `described` gives the services of a kind, in a container that has every feature. */
export function routesSchema(described) {
  const components = described("camel.Component");
  const languages = described("camel.Language");
  const dataFormats = described("camel.DataFormat");
  const custom = element({}, { ref: text("The name of a data format or a bean.") }, { forms: SCALAR });
  const offered = {
    languages: choices("language", languages),
    formats: { ...choices("dataFormat", dataFormats), custom: { schema: custom } },
  };
  const kamelet = element(
    {},
    { name: text("The kamelet, with its parameters."), ...ADDRESS, ...STEPS },
    { forms: SCALAR },
  );
  const steps = { ...choices("step", BUILT_IN_STEPS), kamelet: { doc: "Calls a kamelet.", schema: kamelet } };
  const topLevel = byName(TOP_LEVEL, (name) => steps[name] ?? { schema: ref(name) });
  const expression = { ...offered.languages, expression: { schema: ref("expression") } };
  return {
    title: "Caravanserai routes",
    type: ["array", "object"],
    ...oneOrMany(ref("item")),
    definitions: {
      placeholder: { type: "string", pattern: "\\{\\{|\\$\\{" },
      ...valueDefinitions(PLACEHOLDER),
      item: closedObject({ ...topLevel, ...STEPS }, ["id", "description"]),
      steps: {
        type: ["array", "object", "null"],
        ...oneOrMany({ anyOf: [ref("step"), { type: "null" }] }),
        items: ref("step"),
      },
      // A step that takes nothing may be its bare name.
      step: {
        ...closedObject(steps),
        type: ["object", "string"],
        minProperties: 1,
        maxProperties: 1,
        pattern: `^(${Object.keys(steps).join("|")})$`,
      },
      expression: element({}, expression, { forms: SCALAR, tolerated: elements.LANGUAGES }),
      endpoint: endpointSchema(components),
      ...routeSchemas(offered.formats),
      ...byName(Object.keys(DIALECTS), (name) => element(DIALECTS[name])),
      ...errorHandlerSchema(),
      ...restSchemas(),
      ...definitionsOf("step", BUILT_IN_STEPS, (kind) => stepSchema(kind, offered)),
      ...definitionsOf("language", languages, languageSchema),
      ...definitionsOf("dataFormat", dataFormats, dataFormatSchema),
      ...definitionsOf("parameters", components, parametersSchema),
    },
  };
}
