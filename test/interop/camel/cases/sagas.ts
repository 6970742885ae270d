// Camel's in-memory coordinator judges ours. A saga's id is in the header Long-Running-Action, and varies.
import {
  block,
  element,
  exception,
  flow,
  handled,
  mock,
  raiseOn,
  route,
  setBody,
  setHeader,
  simple,
  to,
} from "./writing.ts";

const ID = "Long-Running-Action";
const option = (key, text) => element("option", { key }, simple(text));
const saga = (name, attributes = {}, ...steps) =>
  element(
    "saga",
    { compensation: "mock:undone", completion: "mock:confirmed", ...attributes },
    option("what", `${name} \${body}`),
    ...steps,
  );
const called = (attributes, steps = mock()) => route("direct:inner", saga("inner", attributes) + steps);
const outside = (propagation) => route("direct:inner", element("saga", { propagation }) + mock());
const sagaCase = (id, steps, messages, awaited, more = {}) =>
  flow(`saga ${id}`, steps, messages, { awaited, varying: [ID], ...more });
const PROPAGATIONS = {
  REQUIRED: [{ undone: 2, confirmed: 2 }, 1],
  MANDATORY: [{ undone: 2, confirmed: 2 }, 0],
  SUPPORTS: [{ undone: 2, confirmed: 2 }, 0],
};

export const SAGA_CASES = [
  sagaCase("around its own steps", saga("a", {}, mock(), raiseOn("b")), ["a", "b"], { undone: 1, confirmed: 1 }),
  sagaCase("around the rest of the route", [saga("a"), mock(), raiseOn("b")], ["a", "b"], { undone: 1, confirmed: 1 }),
  ...Object.entries(PROPAGATIONS).flatMap(([propagation, [awaited, alone]]) => [
    sagaCase(`${propagation} within another`, [saga("outer"), to("direct:inner"), raiseOn("b")], ["a", "b"], awaited, {
      routes: called({ propagation }, mock()),
    }),
    sagaCase(
      `${propagation} alone`,
      [saga("a", { propagation }), mock()],
      ["a"],
      { confirmed: alone },
      { fails: propagation === "MANDATORY" },
    ),
  ]),
  sagaCase(
    "REQUIRES_NEW outlasts the failure of its caller",
    [saga("outer"), to("direct:inner"), raiseOn("a")],
    ["a"],
    { undone: 1, confirmed: 1 },
    {
      routes: called({ propagation: "REQUIRES_NEW" }),
    },
  ),
  ...["NEVER", "NOT_SUPPORTED"].flatMap((propagation) => [
    sagaCase(
      `${propagation} within another`,
      [saga("outer"), to("direct:inner"), raiseOn("a")],
      ["a"],
      { undone: 1 },
      { routes: outside(propagation) },
    ),
    sagaCase(`${propagation} with endpoints`, [saga("a", { propagation }), mock()], ["a"], {}, { fails: true }),
  ]),
  sagaCase(
    "whose joined step fails",
    [saga("outer"), to("direct:inner")],
    ["a"],
    { undone: 2 },
    { routes: called({}, raiseOn("a")) },
  ),
  ...["complete", "compensate"].map((action) =>
    sagaCase(`MANUAL, told to ${action}`, [saga("a", { completionMode: "MANUAL" }), to(`saga:${action}`)], ["a"], {
      [action === "complete" ? "confirmed" : "undone"]: 1,
    }),
  ),
  sagaCase(
    "MANUAL, told both",
    [saga("a", { completionMode: "MANUAL" }), to("saga:compensate"), to("saga:complete")],
    ["a"],
    { undone: 1 },
  ),
  sagaCase("MANUAL, left to its timeout", saga("a", { completionMode: "MANUAL", timeout: "100ms" }, mock()), ["a"], {
    undone: 1,
  }),
  sagaCase(
    "that outlasts its timeout",
    [saga("a", { timeout: "50ms" }), block("delay", simple("300")), mock()],
    ["a"],
    { undone: 1 },
  ),
  sagaCase("told to complete without one", to("saga:complete"), ["a"], {}, { fails: true }),
  sagaCase(
    "with a handled failure",
    [
      block("onException", exception(), handled, setBody("handled")),
      saga("a", { completion: "mock:undone", compensation: "direct:undo" }),
      raiseOn("a"),
    ],
    ["a"],
    { undone: 1 },
    {
      routes: route("direct:undo", setBody("undo") + mock("undone")),
      differs: "A handled failure in a `saga`",
    },
  ),
  sagaCase(
    "joined by each part of a split",
    [saga("outer"), block("split", simple("${body}"), to("direct:inner"))],
    ["a,b"],
    { confirmed: 3 },
    {
      routes: called({}),
    },
  ),
  sagaCase(
    "after other steps",
    [setHeader("n", "1"), setBody("set"), saga("a"), mock()],
    ["a"],
    { confirmed: 1 },
    { differs: "Steps beside a `saga`" },
  ),
];
