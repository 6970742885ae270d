import { flag, text, type BundleContext } from "caravanserai";
import {
  noEffect,
  refused,
  JAVA_CLASSES,
  bodyName,
  component,
  registerComponent,
  sourceReader,
  toText,
  validationError,
  type FieldError,
} from "caravanserai/camel-core";
import { xmlText } from "caravanserai/camel-xpath";
import { parseJson } from "caravanserai/json";
import { compileJsonSchema } from "caravanserai/json-schema";
import type { Exchange } from "caravanserai/routes";
import { beanValidator } from "./bean-validator.ts";
import { compileXsd } from "./xsd.ts";

export { compileJsonSchema } from "caravanserai/json-schema";
export { compileXsd, type Xsd } from "./xsd.ts";

const MAX_FIELDS = 100;
const FIELDS_IN_MESSAGE = 5;

const options = {
  headerName: text({ doc: "Validates this header instead of the body." }),
  failOnNullBody: flag({ default: true, doc: "A message with no body fails." }),
  failOnNullHeader: flag({ default: true, doc: "With `headerName`, a message without that header fails." }),
};

interface Check {
  readonly schema: string;
  readonly className: string;
  ofBody(x: Exchange): readonly FieldError[];
  ofValue(value: unknown, name: string): readonly FieldError[];
}

function validating(
  settings: { headerName: string | undefined; failOnNullBody: boolean; failOnNullHeader: boolean },
  check: Check,
): (x: Exchange) => void {
  const source = sourceReader(settings.headerName);
  return (x) => {
    const value = source ? source.read(x) : x.body;
    const name = source?.name ?? bodyName(x);
    const isMissing = value === null || value === undefined;
    if (isMissing && !(source ? settings.failOnNullHeader : settings.failOnNullBody)) return;
    let fields: readonly FieldError[] = [{ path: "", message: "is missing" }];
    if (!isMissing) fields = source ? check.ofValue(value, name) : check.ofBody(x);
    if (fields.length === 0) return;
    const listed = fields.slice(0, FIELDS_IN_MESSAGE).map(({ path, message }) => `${path || name} ${message}`);
    const more = fields.length > FIELDS_IN_MESSAGE ? `; and ${fields.length - FIELDS_IN_MESSAGE} more` : "";
    const subject = source || name === "body" ? name : `file ${name}`;
    const index = x.properties.get("CamelSplitIndex");
    const article = typeof index === "number" ? `Part ${index + 1} of the` : "The";
    throw validationError(
      `${article} ${subject} does not fit ${check.schema}: ${listed.join("; ")}${more}`,
      fields.slice(0, MAX_FIELDS),
      check.className,
    );
  };
}

const schemaName = (path: string): string => path.split(/[/:]/).at(-1)!;

const jsonValidator = component({
  schemes: ["json-validator"],
  summary: "Fails a message whose JSON does not fit a JSON Schema, and names the fields.",
  syntax: "json-validator:schema.json",
  pathParameters: "resourceUri",
  keepsBody: true,
  options,
  omitted: [
    noEffect("The schema is read once, when the route starts.", "contentCache allowContextMapAll"),
    refused(
      JAVA_CLASSES,
      `errorHandler objectMapper uriSchemaLoader disabledDeserializationFeatures enabledDeserializationFeatures`,
    ),
  ],
  prepare: ({ path }, site) => compileJsonSchema(site.resource(path)),
  async produce({ path, options: settings }, site) {
    const check = await compileJsonSchema(site.resource(path));
    return validating(settings, {
      schema: schemaName(path),
      className: "org.apache.camel.component.jsonvalidator.JsonValidationException",
      ofBody: (x) => check(x.json()),
      ofValue: (value, name) => check(typeof value === "string" ? parseJson(value, name) : value),
    });
  },
});

const xsdValidator = component({
  schemes: ["validator"],
  summary: "Fails a message whose XML does not fit an XML Schema (XSD 1.0), and names the elements.",
  syntax: "validator:schema.xsd",
  pathParameters: "resourceUri",
  keepsBody: true,
  options: {
    ...options,
  },
  omitted: [
    noEffect("The schema is read once, when the route starts.", "contentCache useSharedSchema"),
    refused(JAVA_CLASSES, "errorHandler resourceResolver resourceResolverFactory schemaFactory"),
    refused("Write the schema as an XSD.", "schemaLanguage"),
  ],
  prepare: async ({ path }, site) => (await compileXsd({ path: site.resource(path) })).dispose(),
  async produce({ path, options: settings }, site) {
    const xsd = await compileXsd({ path: site.resource(path) });
    site.scope.own(`schema ${path}`, () => xsd.dispose());
    return validating(settings, {
      schema: schemaName(path),
      className: "org.apache.camel.support.processor.validation.SchemaValidationException",
      ofBody: (x) => xsd.check(xmlText(x)),
      ofValue: (value) => xsd.check(toText(value)),
    });
  },
});

export function start(ctx: BundleContext): void {
  for (const description of [jsonValidator, xsdValidator, beanValidator]) registerComponent(ctx.services, description);
}
