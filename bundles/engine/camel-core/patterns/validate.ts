import { text } from "caravanserai";
import { isLazyBody, materialize, validationError } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import type { Action } from "../runtime/step-node.ts";
import { noEffect } from "../spi/options.ts";
import { standardSchemaCheck } from "../spi/standard-schema.ts";
import { expressionOf, stepKind } from "../spi/step.ts";

/** The body as a schema should see it: JSON is parsed, and other text stays text. */
function schemaInput(x: RouteExchange): unknown {
  if (typeof x.body !== "string" && !(x.body instanceof Uint8Array) && !isLazyBody(x.body)) return x.body;
  if (!/^\s*[[{]/.test(x.text())) return x.text();
  try {
    return x.json();
  } catch (error) {
    throw validationError("The body is not valid JSON.", [{ path: "", message: (error as Error).message }]);
  }
}

/** Says which row of which file, where the message is one. */
function subjectOf(x: RouteExchange): string {
  const file = x.headers.get("CamelFileName");
  const index = x.properties.get("CamelSplitIndex");
  return `${typeof index === "number" ? `Part ${index + 1} of the` : "The"} ${typeof file === "string" ? `file ${file}` : "message"}`;
}

function schemaCheck(schema: unknown): Action {
  const check = standardSchemaCheck(schema);
  return (x) =>
    andThen(check(schemaInput(x)), ({ isValid, value, fields }) => {
      if (isValid) {
        x.body = materialize(value);
        return;
      }
      throw validationError(
        `${subjectOf(x)} is not valid: ${fields.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("; ")}`,
        fields,
      );
    });
}

const TESTED_FIELD = /\$\{(?:in\.)?(?:headers?[.:[]([\w-]+)|(body(?:\[\w+\])*))/g;

export const validate = stepKind({
  names: ["validate"],
  summary: "Fails a message that a predicate or a schema does not accept.",
  shape: { expression: "optional" },
  options: { schema: text({ doc: "A JSON Schema or XSD file, in place of a predicate." }) },
  omitted: [noEffect("The failure is always a PredicateValidationException.", "predicateExceptionFactory")],
  async compile(step, { schema }, site) {
    if (schema !== undefined)
      return site.producer(`${/\.xsd$/i.test(schema) ? "validator" : "json-validator"}:${schema}`);
    if (step.data !== undefined) return schemaCheck(step.data);
    const test = await site.predicate(expressionOf(step));
    const rule = step.expression!.text?.trim();
    const tested = new Set(Array.from(rule?.matchAll(TESTED_FIELD) ?? [], ([, header, body]) => header ?? body!));
    const fields = Array.from(tested, (path) => ({ path, message: "is tested by a rule that does not hold" }));
    return (x) =>
      andThen(test(x), (holds) => {
        if (!holds)
          throw validationError(
            `Validation failed for Predicate[${rule ?? site.node.id}].`,
            fields,
            "PredicateValidationException",
          );
      });
  },
});
