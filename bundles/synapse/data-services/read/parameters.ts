import { choice, integer } from "caravanserai";
import { clock, type XmlElement } from "caravanserai/internal";
import {
  attributesOf,
  childrenOf,
  invalid,
  optionalFlag,
  optionalText,
  requiredText,
  unsupported,
  wholeMatch,
} from "caravanserai/synapse-xml";
import type { Parameter, SqlType, Validator, Value } from "../model.ts";
import { DECIMAL, SQL_TYPES, WHOLE } from "./sql-types.ts";

function range(
  element: XmlElement,
  subject: string,
  measure: (text: string) => number | bigint | undefined,
): Validator {
  const { minimum, maximum } = attributesOf(element, { minimum: optionalText, maximum: optionalText });
  const [lowest, highest] = [minimum, maximum].map((bound) => {
    if (bound !== undefined && !DECIMAL.test(bound)) throw invalid(element, `"${bound}" is not a number.`);
    if (bound === undefined) return undefined;
    return WHOLE.test(bound) ? BigInt(bound) : Number(bound);
  });
  const bounds = [minimum && `at least ${minimum}`, maximum && `at most ${maximum}`].filter(Boolean);
  return {
    expected: [subject, bounds.join(" and ")].filter(Boolean).join(" of "),
    accepts(text) {
      const size = measure(text);
      return size !== undefined && size >= (lowest ?? size) && size <= (highest ?? size);
    },
  };
}

function patternValidator(element: XmlElement): Validator {
  const { pattern } = attributesOf(element, { pattern: requiredText("What the whole value must match.") });
  const expression = wholeMatch(pattern, element);
  return { expected: `the pattern ${pattern}`, accepts: (text) => expression.test(text) };
}

function validatorsOf(parameter: XmlElement): Validator[] {
  const { validateLongRange, validateDoubleRange, validateLength, validatePattern, validateCustom } = childrenOf(
    parameter,
    "validateLongRange",
    "validateDoubleRange",
    "validateLength",
    "validatePattern",
    "validateCustom",
  );
  if (validateCustom[0])
    throw unsupported(validateCustom[0], "It calls Java. Use <validatePattern>, or a constraint of the table.");
  return [
    ...validateLongRange.map((each) =>
      range(each, "a whole number", (text) => (WHOLE.test(text) ? BigInt(text) : undefined)),
    ),
    ...validateDoubleRange.map((each) =>
      range(each, "a number", (text) => (DECIMAL.test(text) ? Number(text) : undefined)),
    ),
    ...validateLength.map((each) => range(each, "a length", (text) => text.length)),
    ...validatePattern.map(patternValidator),
  ];
}

function defaultOf(written: string, isList: boolean, element: XmlElement): () => Value {
  const property = /^#\{\s*(\w+)\s*\}$/.exec(written)?.[1];
  if (property === "NULL") return () => null;
  if (property === "CURRENT_TIMESTAMP") return () => new Date(clock.now()).toISOString();
  if (property !== undefined) throw unsupported(element, "A data service has no users here.", `The default ${written}`);
  if (!isList) return () => written;
  const items = Array.from(written.matchAll(/(?<=^|,)(?:(["'])((?:\\.|[^\\])*?)\1|((?:\\.|[^,\\])*))(?=,|$)/g));
  return () => items.map(([, , quoted, plain]) => (quoted ?? plain!).replaceAll(/\\(.)/g, "$1"));
}

function typeOf(written: string, element: XmlElement): SqlType {
  const type = SQL_TYPES.get(written.toUpperCase());
  if (type) return type;
  const hint = /^QUERY_STRING$/i.test(written)
    ? "It would let a caller write SQL. Write a query for each case, or choose in the SQL: (:name is null or name = :name)."
    : `There are: ${[...SQL_TYPES.keys()].join(", ")}.`;
  throw unsupported(element, hint, `A parameter of the type ${written}`);
}

export function readParameters(elements: readonly XmlElement[]): Parameter[] {
  let highest = 0;
  return elements.map((element) => {
    const written = attributesOf(element, {
      name: requiredText("The parameter's name."),
      sqlType: requiredText("Its type, such as STRING or INTEGER."),
      paramType: choice(["SCALAR", "ARRAY"], { doc: "", default: "SCALAR" }),
      type: choice(["IN", "OUT", "INOUT"], { doc: "", default: "IN" }),
      ordinal: integer({ doc: "" }),
      defaultValue: optionalText,
      forceDefault: optionalFlag,
      optional: optionalFlag,
      structType: optionalText,
    });
    if (written.type !== "IN")
      throw unsupported(element, "Have the procedure or a function give rows.", `An ${written.type} parameter`);
    const ordinal = written.ordinal || highest + 1;
    highest = Math.max(highest, ordinal);
    const isList = written.paramType === "ARRAY";
    return {
      name: written.name.trim(),
      type: typeOf(written.sqlType, element),
      isList,
      ordinal,
      isOptional: written.optional === true,
      defaultValue: written.defaultValue === undefined ? undefined : defaultOf(written.defaultValue, isList, element),
      forcesDefault: written.forceDefault === true,
      validators: validatorsOf(element),
    };
  });
}
