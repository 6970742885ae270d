// In Java the rules are annotations on the body's class. Here they are a JSON Schema, or a schema such as zod's.
import { isUnmet, text, Unmet } from "caravanserai";
import {
  component,
  JAVA_CLASSES,
  noEffect,
  refused,
  simpleName,
  standardSchemaCheck,
  validationError,
  type Awaitable,
  type Endpoint,
  type FieldError,
  type Site,
} from "caravanserai/camel-core";
import { compileJsonSchema } from "caravanserai/json-schema";

type Check = (value: unknown) => Awaitable<readonly FieldError[]>;

const MAX_FIELDS = 100;
const options = { group: text({ doc: "Its simple name stands in place of the label, for another set of rules." }) };

function schemaFile(name: string, site: Site): string | undefined {
  try {
    return site.resource(`${name}.schema.json`);
  } catch (error) {
    if (isUnmet(error)) return undefined;
    throw error;
  }
}

async function rulesOf({ path, options: { group } }: Endpoint<typeof options>, site: Site): Promise<Check> {
  const name = group === undefined || group.endsWith(".groups.Default") ? path : simpleName(group);
  const file = schemaFile(name, site);
  if (file !== undefined) return compileJsonSchema(file);
  const bean = await site.bean(name).catch((error: unknown) => {
    if (!isUnmet(error)) throw error;
    throw new Unmet("CLASS_MISSING", {
      at: site.at,
      message: `The rules of bean-validator:${path} are annotations on your Java classes, which do not run here.`,
      hint: `Write them as the JSON Schema ${name}.schema.json in the bundle, or make the bean "${name}" a Standard Schema, such as one from zod.`,
    });
  });
  return async (value) => (await standardSchemaCheck(bean())(value)).fields;
}

export const beanValidator = component({
  schemes: ["bean-validator"],
  summary: "Fails a message whose body breaks the rules in `LABEL.schema.json`, or in the bean of that name.",
  syntax: "bean-validator:label",
  pathParameters: "label",
  keepsBody: true,
  options,
  omitted: [
    noEffect("There is no validation.xml.", "ignoreXmlConfiguration"),
    refused(
      JAVA_CLASSES,
      "constraintValidatorFactory messageInterpolator traversableResolver validationProviderResolver validatorFactory",
    ),
  ],
  prepare: rulesOf,
  async produce(endpoint, site) {
    const check = await rulesOf(endpoint, site);
    return async (x) => {
      const fields = (await check(x.json())).slice(0, MAX_FIELDS);
      if (fields.length === 0) return;
      const listed = fields.map(({ path, message }) => `${path} ${message}`.trim()).join("; ");
      const className = "org.apache.camel.component.bean.validator.BeanValidationException";
      const constraintViolations = fields.map(({ path, message }) => ({ propertyPath: path, message }));
      throw Object.assign(validationError(`Validation failed: ${listed}`, fields, className), { constraintViolations });
    };
  },
});
