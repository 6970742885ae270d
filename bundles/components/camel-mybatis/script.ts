// Dynamic SQL: turns a statement's content into what writes its SQL and collects its values.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { entriesInOrder } from "caravanserai/json";
import { isList, isNothing, toText, validationError } from "caravanserai/values";
import {
  allowAttributes,
  attribute,
  childrenNamed,
  filled,
  invalid,
  propertiesIn,
  required,
  unsupported,
} from "./elements.ts";
import { compileExpression } from "./expression.ts";
import type { Mapper } from "./mappers.ts";
import { failure, passes } from "./operators.ts";
import { hasFields, stepsOf } from "./paths.ts";
import type { Scope } from "./scope.ts";
import type { Types } from "./types.ts";

/** Gives its SQL, and appends the values of the parameters in it. */
export type Script = (scope: Scope, values: unknown[]) => string;

interface Trimming {
  readonly prefix: string;
  readonly suffix: string;
  readonly prefixOverrides: readonly string[];
  readonly suffixOverrides: readonly string[];
}

const WHERE: Trimming = {
  prefix: "WHERE",
  suffix: "",
  prefixOverrides: ["AND", "OR"].flatMap((word) => [" ", "\n", "\r", "\t"].map((space) => word + space)),
  suffixOverrides: [],
};
const SET: Trimming = { prefix: "SET", suffix: "", prefixOverrides: [","], suffixOverrides: [","] };
const PLACEHOLDER = /((?<!\\)[#$]\{[^}]*\})/;
const PARAMETER_OPTIONS = ["javaType", "jdbcType", "jdbcTypeName", "numericScale", "typeHandler", "mode"];
const ITEM = String.raw`[\p{L}\w]+(?:\.[\p{L}\w]+)*(?: +(?:asc|desc))?(?: +nulls +(?:first|last))?`;
const NAMES_OR_NUMBERS = new RegExp(`^(?:${ITEM}(?: *, *${ITEM})*)?$`, "iu");
const NUMBER = String.raw`-?\d+(?:\.\d+)?`;
const CONSTANTS = new RegExp(`^(?:${NUMBER}(?: *, *${NUMBER})*|true|false|null)$`, "i");
const ENDS_IN_COMPARISON = /(?:[=<>]|\b(?:like|between|in\s*\())\s*$/i;
/** What is pasted before this is only a part of a name or of a literal. */
const CONTINUES = /^[\p{L}\w.'%]/u;

function joined(scripts: readonly Script[], separator: string): Script {
  return (scope, values) => scripts.map((script) => script(scope, values)).join(separator);
}

/**
 * MyBatis pastes any text here, so a message could add SQL of its own. Where a value is compared, even a name would:
 * `id = id` holds for every row.
 */
function pasted(written: string, element: XmlElement, isCompared: boolean): Script {
  const expression = compileExpression(written, element);
  const allowed = isCompared ? CONSTANTS : NAMES_OR_NUMBERS;
  const what = isCompared ? "numbers in a comparison" : "names and numbers";
  return (scope) => {
    const value = expression(scope);
    const text = isNothing(value) ? "" : toText(value).trim();
    if (allowed.test(text)) return text;
    throw validationError(`\${${written}} takes only ${what}. Bind any other value with #{${written}}.`);
  };
}

function trimmed(content: Script, { prefix, suffix, prefixOverrides, suffixOverrides }: Trimming): Script {
  return (scope, values) => {
    const sql = content(scope, values).trim();
    if (sql === "") return "";
    const start = prefixOverrides.find((text) => sql.slice(0, text.length).toUpperCase() === text)?.trim() ?? "";
    const end = suffixOverrides
      .map((text) => text.trim())
      .find((text) => sql.slice(-text.length).toUpperCase() === text);
    return `${prefix} ${sql.slice(start.length, sql.length - (end?.length ?? 0))} ${suffix}`;
  };
}

function entriesOf(collection: unknown, written: string): readonly (readonly [unknown, unknown])[] {
  if (isList(collection)) return [...[...collection].entries()];
  if (hasFields(collection)) return entriesInOrder(collection);
  throw failure(`The collection "${written}" of <foreach> is ${isNothing(collection) ? "null" : "no list or map"}.`);
}

export class ScriptCompiler {
  /** All of its fixed text, in which the names of columns are spelled as the author meant them. */
  text = "";
  readonly #mapper: Mapper;
  readonly #types: Types;
  /** The fragments that are being included, one inside the other. */
  readonly #including: XmlElement[] = [];

  constructor(mapper: Mapper, types: Types) {
    this.#mapper = mapper;
    this.#types = types;
  }

  content(element: XmlElement): Script {
    const scripts = element.content.flatMap((item) => {
      if (typeof item === "string") return [this.#text(item, element)];
      return "children" in item && item.name !== "selectKey" ? [this.#element(item)] : [];
    });
    return joined(scripts, " ");
  }

  #text(text: string, element: XmlElement): Script {
    const pieces = text.split(PLACEHOLDER);
    const scripts = pieces.map((piece, position): Script => {
      if (position % 2 === 1) {
        const written = piece.slice(2, -1);
        if (piece.startsWith("#")) return this.#parameter(written, element);
        const isCompared = ENDS_IN_COMPARISON.test(pieces[position - 1]!) && !CONTINUES.test(pieces[position + 1]!);
        return pasted(written, element, isCompared);
      }
      const sql = piece.replaceAll(/\\([#$]\{)/g, "$1");
      this.text += ` ${sql}`;
      return () => sql;
    });
    return joined(scripts, "");
  }

  /** `path`, `path:JDBCTYPE` or `path, name=value, …`. */
  #parameter(written: string, element: XmlElement): Script {
    const [path = "", ...pairs] = written.split(",").map((part) => part.trim());
    const steps = stepsOf(path.split(":")[0]!.trim());
    const options = new Map(pairs.map((pair) => pair.split(/\s*=\s*/, 2) as [string, string]));
    const unknown = [...options.keys()].find((name) => !PARAMETER_OPTIONS.includes(name));
    if (steps.length === 0) throw invalid(element, `#{${written}} names no value.`);
    if (unknown !== undefined)
      throw invalid(element, `#{${written}} has no option "${unknown}".`, didYouMean(unknown, PARAMETER_OPTIONS));
    if ((options.get("mode") ?? "IN") !== "IN")
      throw unsupported(element, "An OUT parameter", "Select from the function, and read its rows.");
    const write = this.#types.writer(options.get("javaType"), options.get("typeHandler"), element);
    return (scope, values) => {
      values.push(write(scope.at(steps)));
      return "?";
    };
  }

  #element(element: XmlElement): Script {
    switch (element.name) {
      case "if":
        return this.#choice([element], undefined);
      case "choose":
        return this.#choice(childrenNamed(element, "when"), childrenNamed(element, "otherwise")[0]);
      case "where":
        return trimmed(this.content(element), WHERE);
      case "set":
        return trimmed(this.content(element), SET);
      case "trim":
        return this.#trim(element);
      case "foreach":
        return this.#foreach(element);
      case "bind":
        return this.#bind(element);
      case "include":
        return this.#include(element);
      default:
        throw invalid(element, `A statement has no element <${element.name}>.`);
    }
  }

  #choice(branches: readonly XmlElement[], otherwise: XmlElement | undefined): Script {
    const compiled = branches.map((branch) => ({
      test: compileExpression(required(branch, "test"), branch),
      script: this.content(branch),
    }));
    const fallback = otherwise && this.content(otherwise);
    return (scope, values) =>
      (compiled.find(({ test }) => passes(test(scope)))?.script ?? fallback)?.(scope, values) ?? "";
  }

  #trim(element: XmlElement): Script {
    allowAttributes(element, "prefix suffix prefixOverrides suffixOverrides");
    const overrides = (name: string): string[] =>
      (attribute(element, name) ?? "")
        .toUpperCase()
        .split("|")
        .filter((text) => text.trim() !== "");
    return trimmed(this.content(element), {
      prefix: attribute(element, "prefix") ?? "",
      suffix: attribute(element, "suffix") ?? "",
      prefixOverrides: overrides("prefixOverrides"),
      suffixOverrides: overrides("suffixOverrides"),
    });
  }

  #foreach(element: XmlElement): Script {
    allowAttributes(element, "collection nullable item index open close separator");
    const written = required(element, "collection");
    const collectionOf = compileExpression(written, element);
    const [item, index, open, close, separator] = ["item", "index", "open", "close", "separator"].map(
      (name) => attribute(element, name) ?? "",
    ) as [string, string, string, string, string];
    const nullable = attribute(element, "nullable") ?? this.#mapper.configuration.settings.nullableOnForEach;
    const content = this.content(element);
    return (scope, values) => {
      const collection = collectionOf(scope);
      const entries = isNothing(collection) && String(nullable) === "true" ? [] : entriesOf(collection, written);
      const parts = entries.map(([key, value]) => {
        scope.bound.set(index, key).set(item, value);
        return content(scope, values);
      });
      scope.bound.delete(item);
      scope.bound.delete(index);
      if (entries.length === 0) return "";
      return `${open} ${parts.filter((part) => part.trim() !== "").join(` ${separator} `)} ${close}`;
    };
  }

  #bind(element: XmlElement): Script {
    const name = required(element, "name");
    const value = compileExpression(required(element, "value"), element);
    return (scope) => {
      scope.bound.set(name, value(scope));
      return "";
    };
  }

  #include(element: XmlElement): Script {
    const name = required(element, "refid");
    const fragment = this.#mapper.find("sql", name, element).element;
    if (this.#including.includes(fragment)) throw invalid(element, `The fragment "${name}" includes itself.`);
    this.#including.push(fragment);
    const script = this.content(filled(fragment, propertiesIn(element)));
    this.#including.pop();
    return script;
  }
}
