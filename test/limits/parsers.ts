// Every reader of text that we wrote: the `pieces` that its syntax is made of, and `frames` in which to put them, at
// the "…".
import * as yaml from "yaml";
import { compileSelector } from "../../bundles/libraries/messages/selector/index.ts";
import { placed } from "../../bundles/engine/camel-core/compile/build.ts";
import { fillPlaceholders } from "../../bundles/engine/camel-core/placeholders.ts";
import { compilePredicate } from "../../bundles/engine/camel-core/simple/predicate.ts";
import { compileTemplate } from "../../bundles/engine/camel-core/simple/template.ts";
import { csvOptions } from "../../bundles/components/camel-csv/options.ts";
import { CsvReader } from "../../bundles/components/camel-csv/reader.ts";
import { compileJsonPath } from "../../bundles/components/camel-jsonpath/compile.ts";
import { parseYaml } from "../../bundles/engine/camel-yaml/parse.ts";
import { isQuery, numbered, plainInsert } from "../../bundles/platform/jdbc/sql-text.ts";
import { parseJson } from "../../bundles/libraries/json/index.ts";
import { compileXPath, parseDocument, serialize } from "../../bundles/libraries/xml/index.ts";
import { isProblem } from "../../core/api/index.ts";
import { parseProperties, parseXml, readOptions } from "../../core/internal/index.ts";
import { expandPlaceholders } from "../../core/config/placeholders.ts";
import { parseFilter } from "../../core/services/filter.ts";
import { parse } from "../../shell/session/grammar.ts";

const words = (text) => [" ", ...text.split(" ").map((word) => word.replaceAll("·", " "))];
const home = { root: "/no-home", base: "/no-home", etc: "/no-home/etc", data: "/no-home/data" };
const later = () => () => null;
const simpleHost = {
  contextId: "c",
  property: () => "p",
  laterBean: later,
  laterCall: later,
  laterConversion: later,
  laterExpression: later,
  predicate: (source, outer) => compilePredicate(source, { ...simpleHost, outer }),
};
const document = parseDocument("<a b='1'><a>2</a></a>");
const csv = (options) => (text) =>
  new CsvReader(readOptions(csvOptions, Object.entries(options), { subject: "csv" }), "in.csv").push(text, true);
/** The route compiler makes a Problem of what Simple's helpers throw. */
const asInARoute = (read) => (text) => {
  try {
    return read(text);
  } catch (error) {
    throw placed(error, undefined);
  }
};
const raise = (problem) => {
  throw problem;
};

/** `a` is text, `loop` refers to itself, and each of `x1` to `x99` doubles the one before. */
const VALUES = new Map([
  ["a", "1"],
  ["loop", "<loop>"],
  ["x0", "text"],
  ...Array.from({ length: 99 }, (_, n) => [`x${n + 1}`, `<x${n}><x${n}>`]),
]);
const valuesIn = (open, close) =>
  new Map([...VALUES].map(([key, value]) => [key, value.replaceAll("<", open).replaceAll(">", close)]));
const configValues = valuesIn("${", "}");
const routeValues = valuesIn("{{", "}}");

const SIMPLE = words(
  "${ } ${body} body header. .a a 1 ( ) [ ] '' ' \" , ? \\ ++ -1 .a( iif( date:now date:now: bean: bodyAs( substring( xpath( file: properties: \uE0000\uE001",
);
const XML = words(
  "<a> </a> <a/> <a ·b='1' > < & &amp; &#0; <!-- --> <![CDATA[ ]]> <?a ?> <!DOCTYPE ·xmlns:p='u' <p:a> \n a",
);
const CSV = words('a 1 , ; \t | " "" \n \r \\ # \uFEFF sep= a,b\n "a",');

export const PARSERS = {
  "shell grammar": {
    pieces: words("a $ $( ) ${ } $a ' \" \\ | ; # \n = && > >> $(a)"),
    frames: ['"…"', "a $(…)"],
    read: parse,
  },
  "service filter": {
    pieces: words("( ) (& (| (! (a=1) a = ~= >= * *a \\ 1 ."),
    frames: ["(a=…)", "(&…)"],
    read: (text) => parseFilter(text)({ a: "a".repeat(99) }),
  },
  selector: {
    pieces: words("( ) a 1 . e ' '' \" % NOT· - +1 ·AND·a ·OR·a = ,'a' ·IN·( ·LIKE·"),
    frames: ["a LIKE '…'", "a = 1…", "a = ….."],
    read: (text) => compileSelector(text)?.matches({ properties: new Map([["a", "a".repeat(99)]]) }),
  },
  properties: {
    pieces: words("a = : \\ \\u \n \r # \t \u00a0 \\\n"),
    frames: ["a=…b"],
    read: (text) => parseProperties(text, "a.cfg"),
  },
  "configuration placeholders": {
    pieces: words("${ } ${a} $[env: ] a loop x99 :- :+ ;default= ;type= \\ $ ${a:-"),
    frames: ["${…}", "$[env:…]"],
    read: (text) => expandPlaceholders(text, configValues, { home, onSecret() {} }),
  },
  "route placeholders": {
    pieces: words("{{ }} { } {{a}} a loop x99 : ? ! env: ' & = {{a:"),
    frames: ["{{…}}", "{{b:…}}"],
    read: (text) => fillPlaceholders(text, (key) => routeValues.get(key), { home, bundle: { name: "b" } }, undefined),
  },
  Simple: {
    pieces: SIMPLE,
    frames: ["${…}", "${body…}", "${body.a(…}", "${date:now…:y}", "${iif(…)}"],
    read: asInARoute((text) => compileTemplate(text, simpleHost)),
  },
  "Simple predicate": {
    pieces: words("1 'a' ' ${ } ${null} ·==· ·regex· ·range· ·is· ·in· ·&&·1 ·||·false ( [ \\ .. -"),
    frames: ["1 regex '…'", "true…", "1 > '…x'"],
    read: asInARoute((text) => compilePredicate(text, simpleHost)({})),
  },
  XPath: {
    pieces: words("a /a //a / . /.. @b * ( ) [ ] [1] a[ not( ' 1 - +1 ·or·a |a = :: $ : , text()"),
    frames: ["a…", "a[…]"],
    read: (text) => compileXPath(text).evaluate(document, undefined),
  },
  JSONPath: {
    pieces: words("$ @ .a .. ..a * [ ] [0] [?( [?(@ ) ( ! ' \\ , : 1 == =~ / &&@.a ${ } ${a} .length()"),
    frames: ["$…", "$[?(…)]", "$['…", "$[?(@ in …)]"],
    read: (text) => compileJsonPath(text, (template) => () => template).read({ a: [{ a: 1 }] }, undefined),
  },
  JSON: {
    pieces: words('{ } [ ] {"a": , " \\ \\u 1 . e - null \n'),
    frames: ['"…"', "[1234567890123456789,…]"],
    read: parseJson,
  },
  "XML body": { pieces: XML, frames: ["<a>…</a>", "<a…/>"], read: (text) => serialize(parseDocument(text)) },
  "XML definition": { pieces: XML, frames: ["<a>…</a>", "<a…/>"], read: (text) => parseXml(text, "a.xml") },
  YAML: {
    pieces: words("a :· -· [ ] { } , \n &a· *a ' \" | # ---\n !!a· <<:· ?·"),
    frames: [],
    read: (text) => parseYaml(yaml, text, "a.yaml", raise),
  },
  CSV: { pieces: CSV, frames: ["a,b\n…"], read: csv({}) },
  "CSV with a header": {
    pieces: CSV,
    frames: ["a,b\n…"],
    read: csv({ useMaps: "true", escape: "\\", commentMarker: "#" }),
  },
  SQL: {
    pieces: words("a ? ' \" $$ $a$ -- /* */ \\ E' ( ) , ?, ; \n"),
    frames: ["insert into a values (…)", "insert into a… values (?)"],
    read: (text) => [numbered(text), plainInsert(text), isQuery(text)],
  },
};

const ENGINE_FAULT =
  /call stack|Cannot read properties|is not a function|is not iterable|Invalid (string|array) length/;

/**
 * The Problem with which the parser refuses the text, if it does. Any other failure is thrown, also one that is dressed
 * as a Problem.
 */
export function refusalOf(parser, text) {
  try {
    PARSERS[parser].read(text);
    return undefined;
  } catch (error) {
    if (!isProblem(error) || ENGINE_FAULT.test(error.message)) throw error;
    return error;
  }
}
