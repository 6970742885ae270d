// What the JSON Schemas are made of. Draft 7 is the one that editors know.
import { escapeRegExp } from "../../core/internal/index.ts";

export const SCALAR = ["string", "number", "boolean", "null"];

export const ref = (name) => ({ $ref: `#/definitions/${name}` });
/** Draft 7 ignores what stands beside a `$ref`. */
export const documented = (description, schema) => ({ description, ...(schema.$ref ? { allOf: [schema] } : schema) });
export const mapValues = (table, make) =>
  Object.fromEntries(Object.entries(table).map(([name, value]) => [name, make(value, name)]));
export const oneOrMany = (item) => ({ if: { type: "array" }, else: item, items: item });

const kebabCase = (name) => name.replaceAll(/(?<=.)[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const anyCase = (word) =>
  escapeRegExp(word).replaceAll(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
const anyOfNames = (names) => `^(${[...new Set(names)].map(escapeRegExp).join("|")})$`;
const textLike = (pattern) => ({ type: "string", pattern });
const wordsInAnyCase = (words) => textLike(`^(${words.map(anyCase).join("|")})$`);

/** The definitions of options' values. Each may also be one of `others`, such as a placeholder. */
export function valueDefinitions(others = []) {
  const kinds = {
    flag: [{ type: "boolean" }, wordsInAnyCase(["true", "false", "yes", "no", "on", "off"])],
    integer: [{ type: "integer" }, textLike("^[+-]?\\d+$")],
    decimal: [{ type: "number" }, textLike("^[+-]?[\\d.]+$")],
    duration: [{ type: "integer" }, textLike("^(-?\\d+|([\\d.]+ *[A-Za-z]+ *)+)$")],
    size: [{ type: "integer" }, textLike("^[\\d.]+ *[A-Za-z]*$")],
  };
  return {
    text: { type: SCALAR },
    list: { type: [...SCALAR, "array"] },
    ...mapValues(kinds, (forms) => ({ anyOf: [...forms, ...others] })),
  };
}

/** The members of an object, for `closedObject`, from described options. */
export function optionMembers(options, others = []) {
  return mapValues(options, (option) => ({
    doc:
      option.default === undefined || option.default === "" ? option.doc : `${option.doc} Default: ${option.default}.`,
    aliases: option.aliases,
    required: option.required,
    schema: option.choices
      ? { anyOf: [{ enum: option.choices }, wordsInAnyCase(option.choices), ...others] }
      : ref(option.kind),
  }));
}

/**
 * An object with these members and no others. Editors offer each member's own name; its aliases and kebab case are only accepted,
 * as are the `tolerated` names.
 */
export function closedObject(members, tolerated = []) {
  const entries = Object.entries(members);
  const spellingsOf = (names) => names.flatMap((name) => [name, kebabCase(name)]);
  const otherSpellings = entries
    .map(([name, { aliases = [], schema }]) => [
      spellingsOf([name, ...aliases]).filter((it) => !(it in members)),
      schema,
    ])
    .concat([[spellingsOf(tolerated).filter((name) => !(name in members)), true]])
    .filter(([names]) => names.length > 0);
  const required = entries.filter(([name, it]) => it.required && !it.aliases && kebabCase(name) === name);
  return {
    type: "object",
    properties: mapValues(members, ({ doc, schema }) => (doc ? documented(doc, schema) : schema)),
    patternProperties: Object.fromEntries(otherSpellings.map(([names, schema]) => [anyOfNames(names), schema])),
    additionalProperties: false,
    ...(required.length > 0 && { required: required.map(([name]) => name) }),
  };
}

/** One definition a line, so that a change shows where it is. */
export function schemaText({ definitions, ...root }) {
  const head = JSON.stringify({ $schema: "http://json-schema.org/draft-07/schema#", ...root }).slice(0, -1);
  const lines = Object.entries(definitions).map(
    ([name, schema]) => `${JSON.stringify(name)}:${JSON.stringify(schema)}`,
  );
  return `${head},"definitions":{\n${lines.join(",\n")}\n}}\n`;
}
