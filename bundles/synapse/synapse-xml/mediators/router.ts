// The conditionalRouter mediator, and the conditions that only it has.
import { choice, flag } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { branchOff, isHalted } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { compileExpression } from "../message/expressions.ts";
import { queryOf, SCOPES } from "../message/properties.ts";
import { attributesOf, childrenOf, invalid, required, significantChildren, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, wholeMatch } from "../read/values.ts";
import { readTarget } from "./splitting.ts";

type Condition = (x: Exchange) => boolean;

/** The parts of an address, by the group that holds each. A request's own has only a path and a query. */
const URL_PARTS =
  /^(?:(?<protocol>\w+):\/\/(?:(?<user>[^/@]*)@)?(?<host>[^/:?#]*)(?::(?<port>\d+))?)?(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?:#(?<ref>.*))?$/;
const PART_NAMES = ["protocol", "user", "host", "port", "path", "query", "ref"];

function subjectOf(element: XmlElement, type: string, source: string | undefined): (x: Exchange) => unknown {
  const addressOf = (x: Exchange): unknown => SCOPES.get("default")!(x, "To");
  if (type === "url" && source === undefined) return addressOf;
  if (source === undefined) throw invalid(element, `<${element.name}> needs "source".`);
  if (type === "header") return (x) => SCOPES.get("transport")!(x, source);
  if (type === "param") return (x) => queryOf(x).get(source) || undefined;
  if (type === "property") return (x) => x.properties.get(source);
  if (type === "soap") return compileExpression(source, element).value;
  if (!PART_NAMES.includes(source))
    throw invalid(element, `An address has no part "${source}".`, `There are: ${PART_NAMES.join(", ")}.`);
  return (x) => URL_PARTS.exec(toText(addressOf(x)))?.groups![source];
}

function readComparison(element: XmlElement): Condition {
  const { type, source, value, regex } = attributesOf(element, {
    type: choice(["header", "param", "url", "property", "soap"], { doc: "", default: "header" }),
    source: optionalText,
    value: optionalText,
    regex: optionalText,
  });
  const [name, expected] = element.name === "equal" ? ["value", value] : ["regex", regex];
  if (expected === undefined) throw invalid(element, `<${element.name}> needs "${name}".`);
  const pattern = element.name === "match" ? wholeMatch(expected, element) : undefined;
  const read = subjectOf(element, type, source);
  return (x) => {
    const subject = read(x);
    if (subject === undefined) return false;
    return pattern ? pattern.test(toText(subject)) : toText(subject).toLowerCase() === expected.toLowerCase();
  };
}

function onlyCondition(parent: XmlElement): Condition {
  const [only, second] = significantChildren(parent);
  if (!only || second) throw invalid(parent, `<${parent.name}> holds one condition.`);
  return readCondition(only);
}

function readCondition(element: XmlElement): Condition {
  const { name } = element;
  if (name === "equal" || name === "match") return readComparison(element);
  if (name === "not") {
    const inner = onlyCondition(element);
    return (x) => !inner(x);
  }
  if (name !== "and" && name !== "or") throw unsupported(element, "There are: equal, match, and, or, not.");
  const parts = significantChildren(element).map(readCondition);
  return name === "and" ? (x) => parts.every((holds) => holds(x)) : (x) => parts.some((holds) => holds(x));
}

export function conditionalRouter(element: XmlElement, reading: Reading): Step {
  const { continueAfter } = attributesOf(element, { continueAfter: optionalFlag });
  const routes = childrenOf(element, "conditionalRoute").conditionalRoute.map((route) => {
    const children = childrenOf(route, "condition", "target");
    return {
      ...attributesOf(route, { breakRoute: flag({ doc: "", default: true }), asynchronous: optionalFlag }),
      holds: onlyCondition(required(route, "condition", children.condition)),
      target: readTarget(required(route, "target", children.target), reading),
    };
  });
  return step(element, undefined, {
    steps: routes.map(({ target }) => target),
    async create(site) {
      const compiled: ((typeof routes)[number] & { run: Processor })[] = [];
      for (const route of routes) compiled.push({ ...route, run: await compile(site, route.target) });
      return async (x) => {
        for (const { holds, run, asynchronous, breakRoute } of compiled) {
          if (!holds(x)) continue;
          if (asynchronous) branchOff(x, run);
          else await run(x);
          if (x.exception !== undefined || isHalted(x)) return;
          if (breakRoute) break;
        }
        if (!continueAfter) x.stop();
      };
    },
  });
}
