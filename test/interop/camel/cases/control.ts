// controlbus:, language: and exec:.
import { block, element, flow, mock, route, setBody, setHeader, to } from "./writing.ts";

/** Routes are renamed for each case, so the id is made from that of the running route. */
const control = (action) =>
  element("toD", {
    uri: `controlbus:route?routeId=\${header.own.replace('main', 'other')}&action=${action}&restartDelay=1`,
  });
const controlling = (id, ...actions) => ({
  ...flow(`controlbus ${id}`, ""),
  unshared: ["own"],
  routes:
    route(
      "direct:in",
      setHeader("own", "${routeId}") + actions.map((action) => control(action) + control("status") + mock()).join(""),
      'id="main"',
    ) + route("timer:idle?delay=3600000", mock("never"), 'id="other"'),
});

const controlbus = [
  controlling("stops and starts", "status", "stop", "stop", "start", "start"),
  controlling("suspends and resumes", "suspend", "resume"),
  controlling("restarts", "restart", "stop", "restart"),
  controlling("fails a route", "fail", "start"),
  flow("controlbus on the current route", to("controlbus:route?routeId=current&action=status")),
  flow("controlbus without waiting", to("controlbus:route?routeId=current&action=status&async=true")),
  flow("controlbus on an unknown route", to("controlbus:route?routeId=none&action=stop"), ["a"], {
    differs: "A `controlbus:` action that fails",
  }),
];

const ORDER = { body: "a", headers: { tier: "gold", CamelLanguageScript: "${header.tier}" } };
const language = [
  ...[
    "simple:Hello ${body}",
    "simple:%24%7Bbody%7D+and%20more",
    "constant:a:b",
    "header:tier",
    "simple?script=${body} and ${header.tier}",
    "simple:${body}!?transform=false",
    "constant:007?resultType=java.lang.Integer",
  ].map((path) => flow(`language:${path}`, to(`language:${path}`), [{ body: "a", headers: { tier: "gold" } }])),
  flow("language leaves a script in a header alone", to("language:simple:${body}!"), [ORDER]),
  flow("language with no script", to("language:simple"), ["a"], { fails: true }),
  flow("language that is unknown", to("language:none:a"), ["a"], { fails: true }),
  flow(
    "language computed from a message",
    block("recipientList", block("header", "to")),
    [{ body: "a", headers: { to: "language:simple:${body}!" } }],
    {
      differs: "A computed `language:` or `exec:`",
    },
  ),
];

const asText = element("convertBodyTo", { type: "String" });
const run = (id, uri, before = "", more = {}) =>
  flow(`exec ${id}`, [before, to(`exec:${uri}`), asText], ["b\na\n"], more);
const exec = [
  run("with the body as input", "sort"),
  ...["a  b", `"a b" 'c "d"' e`, `x"a b"y z`, `'' a`, "$HOME * ; `id` |", String.raw`a\ b`].map((args) =>
    run(`with the arguments ${args}`, `printf?args=RAW([%s] ${args})`),
  ),
  run("with a working folder", "pwd?workingDir=/usr"),
  run("with stderr", `sh?args=RAW(-c "echo out; echo err >&2")`),
  run("with stderr as the body", `sh?args=RAW(-c "echo err >&2")&useStderrOnEmptyStdout=true`, "", {
    unshared: ["CamelExecStderr"],
  }),
  run("with an expected exit value", `sh?args=-c "echo a; exit 3"&exitValues=0,3`),
  run("with another exit value", `sh?args=-c "exit 4"&exitValues=0,3`, "", { fails: true }),
  run("with an error by default", `sh?args=-c "echo a; exit 4"`, "", {
    differs: "A program of `exec:` that ends with an error",
  }),
  run("with an outFile", `sh?args=-c "tr a-z A-Z > upper.txt"&outFile=upper.txt`),
  run("that is not there", "no-such-program", "", { fails: true }),
  run("with arguments in a header", "echo?args=a&allowControlHeaders=true", setHeader("CamelExecCommandArgs", "b c")),
  run("with a header that is not allowed", "echo?args=a", setHeader("CamelExecCommandArgs", "b"), {
    differs: "`CamelExec` headers without `allowControlHeaders`",
  }),
  flow(
    "exec with a message's value",
    [setBody("a b"), element("toD", { uri: "exec:printf?args=[%25s] ${body}" }), asText],
    ["a"],
    {
      differs: "A `${value}` in the `args` of a computed `exec:`",
    },
  ),
];

export const CONTROL_CASES = [...controlbus, ...language, ...exec];
