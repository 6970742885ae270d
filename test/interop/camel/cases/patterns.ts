import {
  block,
  constant,
  element,
  exception,
  flow,
  handled,
  mock,
  raise,
  raiseOn,
  route,
  setBody,
  setHeader,
  setProperty,
  setVariable,
  simple,
  strategy,
  to,
  tokenize,
} from "./writing.ts";

const SUB =
  route("direct:x", setHeader("x", "${body}") + setBody("x(${body})")) +
  route("direct:y", setHeader("y", "${body}") + setBody("y(${body})")) +
  route("direct:bad", setHeader("bad", "1") + raise());
const withSub = { routes: SUB };
const properties = (...names) =>
  setHeader("seen", names.map((name) => `${name}=\${exchangeProperty.${name}}`).join(" "));
const SPLIT = properties("CamelSplitIndex", "CamelSplitSize", "CamelSplitComplete");
const CAUGHT = setBody("caught ${exception.class.simpleName}: ${exception.message}");
const catching = (...steps) =>
  block("doTry", ...steps, block("doCatch", exception(), setBody("caught ${exception.class.simpleName}")));
const catchingByClass = (step) =>
  block("doTry", step, block("doCatch", exception("java.lang.IllegalStateException"), setBody("caught")));
const GROUPED = { aggregationStrategy: strategy("GroupedBody") };
const keyed = (...pairs) => pairs.map((pair) => ({ body: pair, headers: { key: pair[0], n: Number(pair.slice(1)) } }));
const aggregate = (attributes, ...inside) =>
  element(
    "aggregate",
    { ...GROUPED, ...attributes },
    block("correlationExpression", simple("${header.key}")),
    ...inside,
    properties("CamelAggregatedSize", "CamelAggregatedCompletedBy", "CamelAggregatedCorrelationKey"),
    mock(),
  );
const onException = (attributes, ...inside) => element("onException", attributes, ...inside);
const policy = (attributes) => element("redeliveryPolicy", { redeliveryDelay: 0, ...attributes });
const ABC = ["a", "b", "c", "d", "e"];
const HEADED = [{ body: "a", headers: { Tier: "gold", trace1: "t", trace2: "u", n: "7" } }];

const content = [
  flow("setBody of null", setBody("${null}")),
  flow("transform", block("transform", simple("<${body}>")), HEADED),
  flow("script leaves the body", block("script", simple("<${body}>"))),
  flow("setHeader in another letter case", [setHeader("TIER", "silver"), setBody("${header.tier}")], HEADED),
  flow("setHeader with a computed name", setHeader("${header.Tier}", "v"), HEADED),
  flow("setHeader to null", setHeader("Tier", "${null}"), HEADED),
  flow("setHeaders", block("setHeaders", setHeader("one", "1"), setHeader("two", "${header.one}2"))),
  flow("setVariables", [
    block("setVariables", setVariable("one", "1"), setVariable("two", "${variable.one}2")),
    setBody("${variable.two}"),
  ]),
  ...["FILE_NAME", "HTTP_RESPONSE_CODE", "CONTENT_TYPE", "HTTP_METHOD", "HTTP_URI", "OVERRULE_FILE_NAME"].map((name) =>
    flow(`Exchange.${name} as a header's name`, setHeader(`Exchange.${name}`, "v")),
  ),
  flow("Exchange.CHARSET_NAME as a property's name", [
    setProperty("Exchange.CHARSET_NAME", "UTF-8"),
    setBody("${exchangeProperty.CamelCharsetName}"),
  ]),
  flow("Exchange.FILE_NAME in header and removeHeader", [
    setHeader("CamelFileName", "f"),
    block("setBody", block("header", "Exchange.FILE_NAME")),
    element("removeHeader", { name: "Exchange.FILE_NAME" }),
  ]),
  flow("Exchange.FILE_NAME as a constant", block("setBody", constant("Exchange.FILE_NAME"))),
  flow("Exchange.NO_SUCH as a header's name", setHeader("Exchange.NO_SUCH", "v"), ["a"], { fails: true }),
  flow("removeHeader", element("removeHeader", { name: "tier" }), HEADED),
  ...[
    { pattern: "*" },
    { pattern: "trace*" },
    { pattern: "TRACE*" },
    { pattern: "t.*\\d" },
    { pattern: "*", excludePattern: "trace*" },
    { pattern: "tier|n" },
  ].map((attributes) =>
    flow(`removeHeaders ${JSON.stringify(attributes)}`, element("removeHeaders", attributes), HEADED),
  ),
  flow("removeProperties", [
    setProperty("ab", "1"),
    setProperty("ac", "2"),
    setProperty("b", "3"),
    element("removeProperties", { pattern: "a*", excludePattern: "ac" }),
    element("removeProperty", { name: "b" }),
    properties("ab", "ac", "b"),
  ]),
  flow("removeVariable", [setVariable("v", "1"), element("removeVariable", { name: "v" }), setBody("[${variable.v}]")]),
  flow("route and global variables", [
    setVariable("global:judged", "${body}"),
    setVariable("route:r", "2"),
    setBody("${variable.global:judged} ${variable.route:r}"),
  ]),
  ...["Integer", "Long", "Double", "Boolean", "String", "byte[]", "int", "Float", "Short", "java.math.BigInteger"].map(
    (type) =>
      flow(`convertBodyTo ${type}`, catching(element("convertBodyTo", { type })), [
        "12",
        "007",
        "1.50",
        "true",
        "TRUE",
        "x",
        "+5",
        "40000",
      ]),
  ),
  flow("a large Double as text", [element("convertBodyTo", { type: "Double" }), setBody("<${body}>")], ["3000000000"], {
    differs: "A large or small number as text",
  }),
  flow("a number as a Boolean", element("convertBodyTo", { type: "Boolean" }), [12], {
    differs: "A number as a `Boolean`",
  }),
  flow("convertBodyTo of no body", element("convertBodyTo", { type: "String" }), [{ body: null }]),
  flow("convertHeaderTo", [element("convertHeaderTo", { name: "n", type: "Double", toName: "m" })], HEADED),
  flow("convertVariableTo", [
    setVariable("v", "7"),
    element("convertVariableTo", { name: "v", type: "Double" }),
    setBody("${variable.v}"),
  ]),
  flow("sort", block("sort", tokenize(",")), ["b,a,C,10,9"]),
  flow("sort a list", block("sort", simple("${body}")), [
    [3, 10, 2],
    ["b", "a"],
  ]),
  flow("log", element("log", { message: "${body}" }) + to("log:judged?showAll=true"), HEADED),
  flow("setExchangePattern", [element("setExchangePattern", { pattern: "InOnly" }), setBody("${exchange.pattern}")]),
  flow("a disabled step", [element("setBody", { disabled: true }, constant("no")), mock()]),
  flow("bean", element("bean", { ref: "tools", method: "shout" }), HEADED),
  flow("bean with parameters", element("bean", { ref: "tools", method: "join(${header.Tier}, 'x, y')" }), HEADED),
  flow("bean that returns nothing", to("bean:tools?method=nothing")),
  flow("method as a predicate", block("filter", element("method", { ref: "tools", method: "isLong" }), mock()), [
    "abc",
    "abcd",
  ]),
];

const routing = [
  flow(
    "filter with statusPropertyName",
    [element("filter", { statusPropertyName: "passed" }, simple("${body} == 'a'"), mock()), properties("passed")],
    ["a", "b"],
  ),
  flow(
    "choice with a disabled when",
    block(
      "choice",
      element("when", { disabled: true }, simple("${body} == 'a'"), mock("first")),
      block("otherwise", mock("rest")),
    ),
  ),
  flow(
    "choice with a precondition",
    element(
      "choice",
      { precondition: true },
      block("when", simple("{{yes}}"), mock("first")),
      block("otherwise", mock("rest")),
    ),
  ),
  flow("step", [element("step", { id: "judged-step" }, setHeader("inside", "${stepId}")), setBody("[${stepId}]")]),
  flow("stop", [mock("before"), block("stop"), mock("after")]),
  flow("loop", [
    block("loop", constant(3), setBody("${body}${exchangeProperty.CamelLoopIndex}/${exchangeProperty.CamelLoopSize}")),
    properties("CamelLoopIndex", "CamelLoopSize"),
  ]),
  flow("loop with copy", element("loop", { copy: true }, constant(3), setBody("${body}+"), mock())),
  flow("loop of none", block("loop", simple("${body}"), mock()), ["0", "-1", "2"]),
  flow("loop while", element("loop", { doWhile: true }, simple("${body.length()} < 4"), setBody("${body}a"))),
  flow(
    "to with variables",
    [
      setVariable("q", "ask"),
      element("to", { uri: "direct:x", variableSend: "q", variableReceive: "r" }),
      setHeader("r", "${variable.r} ${variable.header:r.x}"),
    ],
    ["a"],
    withSub,
  ),
  flow(
    "to with variableSend alone",
    [setVariable("q", "ask"), element("to", { uri: "direct:x", variableSend: "q" })],
    ["a"],
    withSub,
  ),
  flow("toD", element("toD", { uri: "direct:${body}" }), ["x", "y"], withSub),
  flow(
    "toD to an invalid endpoint",
    element("toD", { uri: "${body}", ignoreInvalidEndpoint: true }),
    ["nosuch:x", "direct:x"],
    withSub,
  ),
  flow("wireTap", [element("wireTap", { uri: "direct:tap" }), setBody("main")], HEADED, {
    routes: route("direct:tap", setBody("tap ${body}") + mock()),
    awaited: { out: 1 },
  }),
  flow("enrich", block("enrich", constant("direct:x")), HEADED, withSub),
  flow(
    "enrich with a strategy",
    element("enrich", { aggregationStrategy: strategy("UseOriginal") }, simple("direct:${body}")),
    ["x"],
    withSub,
  ),
  flow("enrich that fails", catching(block("enrich", constant("direct:bad"))), ["a"], withSub),
  flow("pollEnrich of nothing", element("pollEnrich", { timeout: 0 }, constant("seda:empty")), ["a"]),
  flow(
    "pollEnrich",
    [
      element("to", { uri: "seda:q", pattern: "InOnly" }),
      setBody("b"),
      element("pollEnrich", { timeout: 2000 }, constant("seda:q")),
    ],
    HEADED,
  ),
  flow(
    "poll",
    [element("to", { uri: "seda:q", pattern: "InOnly" }), setBody("b"), element("poll", { uri: "seda:q" })],
    HEADED,
  ),
  flow(
    "routingSlip",
    block("routingSlip", block("header", "slip")),
    [{ body: "a", headers: { slip: "direct:x, direct:y" } }, "b"],
    withSub,
  ),
  flow(
    "routingSlip with a failure",
    catching(element("routingSlip", { uriDelimiter: ";" }, constant("direct:x;direct:bad;direct:y"))),
    ["a"],
    withSub,
  ),
  flow("dynamicRouter", [setHeader("next", "direct:hop"), block("dynamicRouter", block("header", "next"))], ["a"], {
    routes: route(
      "direct:hop",
      setBody("${body}+") + block("filter", simple("${body} == 'a+++'"), element("removeHeader", { name: "next" })),
    ),
  }),
  ...["roundRobin", "topic"].map((name) =>
    flow(`loadBalance ${name}`, block("loadBalance", block(`${name}LoadBalancer`), mock("one"), mock("two")), ABC),
  ),
  flow(
    "loadBalance weighted",
    block(
      "loadBalance",
      element("weightedLoadBalancer", { distributionRatio: "3,1", roundRobin: true }),
      mock("one"),
      mock("two"),
    ),
    [...ABC, ...ABC],
  ),
  flow(
    "loadBalance sticky",
    block(
      "loadBalance",
      block("stickyLoadBalancer", block("correlationExpression", simple("${header.key}"))),
      mock("one"),
      mock("two"),
    ),
    keyed("a1", "b1", "a2", "c1", "b2"),
  ),
  ...[
    {},
    { roundRobin: true },
    { sticky: true },
    { maximumFailoverAttempts: 0 },
    { maximumFailoverAttempts: 1, roundRobin: true },
  ].map((attributes) =>
    flow(
      `failover ${JSON.stringify(attributes)}`,
      catching(
        block(
          "loadBalance",
          element("failoverLoadBalancer", attributes),
          to("direct:bad"),
          to("direct:x"),
          to("direct:y"),
        ),
      ),
      ABC,
      withSub,
    ),
  ),
  flow(
    "failover on another class",
    catching(
      block(
        "loadBalance",
        block("failoverLoadBalancer", exception("java.io.IOException")),
        to("direct:bad"),
        to("direct:x"),
      ),
    ),
    ["a"],
    withSub,
  ),
  flow(
    "delay and throttle",
    [block("delay", constant(5)), element("throttle", { timePeriodMillis: 10 }, constant(2)), mock()],
    ABC,
  ),
  flow("threads", [element("threads", { poolSize: 2 }), setBody("${body}!")], ["a", "b"]),
  flow("sample by frequency", [element("sample", { messageFrequency: 2 }), mock()], ABC),
  flow("sample by period", [element("sample", { samplePeriod: "10s" }), mock()], ABC),
  flow("validate", catching(block("validate", simple("${body} regex '\\d+'"))), ["12", "x"]),
  flow(
    "claimCheck Set and Get",
    [
      element("claimCheck", { operation: "Set", key: "k" }),
      setBody("b"),
      setHeader("Tier", "new"),
      setHeader("more", "1"),
      element("claimCheck", { operation: "Get", key: "k" }),
    ],
    HEADED,
  ),
  ...["body", "headers", "header:trace*", "-body", "-header:trace*", "--header:trace*", "body,header:n"].map((filter) =>
    flow(
      `claimCheck filter ${filter}`,
      [
        element("claimCheck", { operation: "Push" }),
        setBody("b"),
        element("removeHeaders", { pattern: "*" }),
        setHeader("trace9", "9"),
        element("claimCheck", { operation: "Pop", filter }),
      ],
      HEADED,
    ),
  ),
  flow("claimCheck GetAndRemove", [
    element("claimCheck", { operation: "Set", key: "k" }),
    element("claimCheck", { operation: "GetAndRemove", key: "k" }),
    setBody("b"),
    element("claimCheck", { operation: "Get", key: "k" }),
  ]),
];

const FAN_OUTS = [
  {},
  GROUPED,
  { aggregationStrategy: strategy("UseLatest") },
  { aggregationStrategy: strategy("UseOriginal") },
  { aggregationStrategy: strategy("String") },
  { streaming: true },
  { stopOnException: true },
  { shareUnitOfWork: true },
];
const fanOut = [
  ...FAN_OUTS.flatMap((attributes) => [
    flow(
      `split ${JSON.stringify(attributes)}`,
      element("split", attributes, tokenize(","), SPLIT, mock(), setBody("${body}!")),
      ["a,b,c", "a", ""],
    ),
    flow(
      `multicast ${JSON.stringify(attributes)}`,
      element(
        "multicast",
        attributes,
        to("direct:x"),
        block("pipeline", properties("CamelMulticastIndex", "CamelMulticastComplete"), mock()),
        to("direct:y"),
      ),
      HEADED,
      withSub,
    ),
    flow(
      `recipientList ${JSON.stringify(attributes)}`,
      element("recipientList", attributes, simple("${body}")),
      ["direct:x,direct:y", "direct:x", ""],
      withSub,
    ),
  ]),
  ...[{}, { stopOnException: true }].flatMap((attributes) => [
    flow(
      `split with a failure ${JSON.stringify(attributes)}`,
      catchingByClass(element("split", attributes, tokenize(","), raiseOn("b"), mock())),
      ["a,b,c"],
    ),
    flow(
      `multicast with a failure ${JSON.stringify(attributes)}`,
      catchingByClass(element("multicast", attributes, to("direct:x"), to("direct:bad"), mock())),
      ["a"],
      withSub,
    ),
  ]),
  flow(
    "split with a failure under a strategy",
    catching(element("split", GROUPED, tokenize(","), raiseOn("b"))),
    ["a,b,c"],
    { differs: "A failed branch under an aggregation strategy" },
  ),
  flow(
    "the class of a failure under stopOnException",
    catching(element("split", { stopOnException: true }, tokenize(","), raise())),
    ["a"],
    { differs: "A failure under `stopOnException`" },
  ),
  flow(
    "stop under stopOnException",
    [element("split", { stopOnException: true }, tokenize(","), mock(), block("stop")), mock("after")],
    ["a,b"],
    { differs: "`stop` in a branch under `stopOnException`" },
  ),
  flow(
    "the last part's index after a split",
    [element("split", { aggregationStrategy: strategy("UseLatest") }, tokenize(","), mock()), SPLIT],
    ["a,b"],
    { differs: "`CamelSplitIndex` after a split with a strategy" },
  ),
  flow(
    "split in parallel",
    element("split", { parallelProcessing: true, ...GROUPED }, tokenize(","), setBody("${body}!")),
    ["a,b,c,d"],
  ),
  flow("split of other bodies", block("split", simple("${body}"), SPLIT, mock()), [
    "a, b ,,c",
    ["x", ["y", "z"], 3],
    [],
    5,
    { body: null },
  ]),
  flow("split of a map", block("split", simple("${body}"), setBody("${body.key}:${body.value}"), mock()), [
    { body: { one: 1, two: 2 } },
  ]),
  ...[";", "false", "single"].map((delimiter) =>
    flow(`split by the delimiter ${delimiter}`, element("split", { delimiter }, simple("${body}"), mock()), [
      "a;b,c",
      ["x", "y"],
    ]),
  ),
  flow(
    "split within split",
    block("split", tokenize(";"), block("split", tokenize(","), SPLIT, mock()), SPLIT, mock("outer")),
    ["a,b;c"],
  ),
  flow(
    "stop within split",
    [block("split", tokenize(","), block("filter", simple("${body} == 'b'"), block("stop")), mock()), mock("after")],
    ["a,b,c", "a,b"],
  ),
  flow(
    "recipientList with an invalid endpoint",
    element("recipientList", { ignoreInvalidEndpoints: true, delimiter: ";" }, simple("${body}")),
    ["nosuch:a;direct:x"],
    withSub,
  ),
];

const state = [
  flow("aggregate by size", aggregate({ completionSize: 2 }), keyed("a1", "b1", "a2", "a3", "b2"), {
    awaited: { out: 2 },
  }),
  flow(
    "aggregate by timeout",
    aggregate({ completionTimeout: 300, completionTimeoutCheckerInterval: 20 }),
    keyed("a1"),
    { awaited: { out: 1 } },
  ),
  flow(
    "aggregate by an eager predicate",
    aggregate({ eagerCheckCompletion: true }, block("completionPredicate", simple("${header.n} == 3"))),
    keyed("a1", "a2", "a3", "a4"),
    { awaited: { out: 1 } },
  ),
  flow(
    "aggregate by a computed size",
    aggregate({}, block("completionSizeExpression", simple("${header.n}"))),
    keyed("a2", "b1", "a2"),
    { awaited: { out: 2 } },
  ),
  flow(
    "aggregate on a new group",
    aggregate({ completionOnNewCorrelationGroup: true, completionSize: 9 }),
    keyed("a1", "a2", "b1"),
    { awaited: { out: 1 } },
  ),
  flow(
    "aggregate with closed keys",
    catching(aggregate({ completionSize: 1, closeCorrelationKeyOnCompletion: 10 })),
    keyed("a1", "a2"),
    { awaited: { out: 1 } },
  ),
  flow("aggregate without a key", catching(aggregate({ completionSize: 1 }))),
  flow("aggregate ignoring a missing key", aggregate({ completionSize: 1, ignoreInvalidCorrelationKeys: true })),
  ...["UseLatest", "GroupedExchange", "String"].map((name) =>
    flow(
      `aggregate with ${name}`,
      aggregate({ completionSize: 2, aggregationStrategy: strategy(name) }),
      keyed("a1", "a2"),
      { awaited: { out: 1 } },
    ),
  ),
  ...[{}, { reverse: true }, { allowDuplicates: true }].map((attributes) =>
    flow(
      `resequence a batch ${JSON.stringify(attributes)}`,
      block(
        "resequence",
        element("batchConfig", { batchSize: 4, batchTimeout: 500, ...attributes }),
        simple("${header.n}"),
        mock(),
      ),
      keyed("a3", "a10", "a2", "a1"),
      { awaited: { out: 4 } },
    ),
  ),
  flow(
    "resequence a stream",
    block(
      "resequence",
      element("streamConfig", { timeout: 300, deliveryAttemptInterval: 20 }),
      simple("${header.n}"),
      mock(),
    ),
    keyed("a2", "a1", "a3"),
    { awaited: { out: 3 } },
  ),
  ...[{}, { skipDuplicate: false }, { eager: false }, { removeOnFailure: false }, { completionEager: true }].map(
    (attributes) =>
      flow(
        `idempotentConsumer ${JSON.stringify(attributes)}`,
        [
          element(
            "idempotentConsumer",
            {
              idempotentRepository: "#class:org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository",
              ...attributes,
            },
            simple("${header.key}"),
            properties("CamelDuplicateMessage"),
            mock(),
            raiseOn("b1"),
          ),
          raiseOn("c1"),
        ],
        keyed("a1", "a2", "b1", "b2", "c1", "c2"),
      ),
  ),
];

const failures = [
  flow(
    "doCatch by class, in order",
    block(
      "doTry",
      raiseOn("io", "java.io.FileNotFoundException"),
      raiseOn("number", "java.lang.NumberFormatException"),
      raiseOn("state"),
      block("doCatch", exception("java.io.IOException"), CAUGHT),
      block("doCatch", exception("java.lang.IllegalArgumentException"), CAUGHT),
      block("doFinally", mock()),
    ),
    ["io", "number", "state", "fine"],
  ),
  flow(
    "doCatch with onWhen",
    block(
      "doTry",
      raise(),
      block("doCatch", exception(), block("onWhen", simple("${exception.message} contains 'a'")), CAUGHT),
    ),
    ["a", "b"],
  ),
  flow(
    "a failure inside doCatch",
    block(
      "doTry",
      raiseOn("a"),
      block("doCatch", exception(), raise("java.io.IOException")),
      block("doFinally", mock()),
    ),
    ["a", "b"],
  ),
  flow(
    "a failure that leaves doTry, in a split",
    [
      onException({}, exception(), handled, mock("failed")),
      block("split", tokenize(","), block("doTry", raiseOn("b"), block("doFinally", mock("last"))), mock()),
      mock("after"),
    ],
    ["a,b,c"],
  ),
  flow(
    "a failure that leaves doTry from a recipientList",
    [
      onException({}, exception(), mock("failed")),
      block(
        "split",
        tokenize(","),
        block("doTry", block("recipientList", constant("direct:bad")), block("doCatch", exception(), raise())),
      ),
    ],
    ["a"],
    { ...withSub, differs: "A failure that leaves `doTry`" },
  ),
  flow("the exception after doTry", [catching(raise()), setBody("[${exception.message}]")]),
  flow("rollback in doTry", [
    mock("before"),
    block(
      "doTry",
      element("rollback", { message: "why" }),
      block("doCatch", exception(), mock("caught")),
      block("doFinally", mock()),
    ),
  ]),
  flow("rollback under onException", [
    onException({}, exception(), handled, mock()),
    mock("before"),
    element("rollback", { message: "why" }),
    mock("after"),
  ]),
  flow(
    "markRollbackOnly",
    [
      onException({}, exception(), handled, mock()),
      mock("before"),
      element("rollback", { markRollbackOnly: true }),
      mock("after"),
    ],
    ["a"],
    { differs: "`markRollbackOnly`" },
  ),
  flow("a disabled doCatch", [
    mock(),
    block(
      "doTry",
      raise(),
      element("doCatch", { disabled: true }, exception(), setBody("first")),
      block("doCatch", exception(), setBody("second")),
    ),
  ]),
  flow("onException handled", [
    onException({}, exception(), handled, CAUGHT, properties("CamelFailureEndpoint")),
    mock("before"),
    raise(),
    mock(),
  ]),
  flow("onException not handled", [onException({}, exception(), mock("failed")), raiseOn("a")], ["a", "b"]),
  flow("onException continued", [
    onException({}, exception(), block("continued", constant(true)), setHeader("was", "${exception.message}")),
    raise(),
    mock(),
  ]),
  flow(
    "onException by the nearest class",
    [
      onException({}, exception(), handled, setBody("any")),
      onException({}, exception("java.io.IOException"), handled, setBody("io")),
      raiseOn("a", "java.io.FileNotFoundException"),
      raise(),
    ],
    ["a", "b"],
  ),
  flow(
    "onException with the original message",
    [
      onException({ useOriginalMessage: true }, exception(), handled, mock()),
      setBody("changed"),
      setHeader("Tier", "changed"),
      raise(),
    ],
    HEADED,
  ),
  flow(
    "onException with the original body",
    [
      onException({ useOriginalBody: true }, exception(), handled, mock()),
      setBody("changed"),
      setHeader("Tier", "changed"),
      raise(),
    ],
    HEADED,
  ),
  flow(
    "redelivery, exhausted",
    [onException({}, exception(), policy({ maximumRedeliveries: 2 }), handled, mock("failed")), to("direct:try")],
    ["a"],
    { routes: route("direct:try", mock("tried") + raise()) },
  ),
  flow("redelivery of one step", [
    onException({}, exception(), policy({ maximumRedeliveries: 3 })),
    block("validate", simple("${header.CamelRedeliveryCounter} == 2")),
    mock(),
  ]),
  flow("retryWhile", [
    onException(
      {},
      exception(),
      block("retryWhile", simple("${header.CamelRedeliveryCounter} < 3")),
      policy({}),
      handled,
      mock(),
    ),
    raise(),
  ]),
  flow("a failure inside onException", [
    onException({}, exception(), handled, mock(), raise("java.io.IOException")),
    raise(),
  ]),
  flow("onCompletion", [block("onCompletion", setBody("done ${body}"), mock()), setBody("reply")], ["a"], {
    awaited: { out: 1 },
  }),
  flow("onCompletion before the consumer", [
    element("onCompletion", { mode: "BeforeConsumer" }, setBody("done ${body}")),
    setBody("reply"),
  ]),
  ...["onFailureOnly", "onCompleteOnly"].map((only) =>
    flow(`onCompletion ${only}`, [element("onCompletion", { [only]: true }, mock()), raiseOn("a")], ["a", "b"], {
      awaited: { out: 1 },
    }),
  ),
];

const yaml = (id, text, send = ["a"]) => ({
  id: `YAML: ${id}`,
  yaml: text,
  send: send.map((body) => ({ body })),
  fails: false,
});
const steps = (list) => JSON.stringify([{ route: { from: { uri: "direct:in", steps: list } } }], undefined, 1);
const inYaml = [
  yaml(
    "choice",
    steps([
      {
        choice: {
          when: [{ simple: "${body} == 'a'", steps: [{ to: "mock:one" }] }],
          otherwise: { steps: [{ setBody: { constant: "007" } }] },
        },
      },
    ]),
    ["a", "b"],
  ),
  yaml(
    "split with an expression key",
    steps([
      { split: { expression: { tokenize: { token: "," } }, steps: [{ log: "${body}" }, { to: { uri: "mock:out" } }] } },
    ]),
    ["a,b"],
  ),
  yaml(
    "doTry",
    steps([
      {
        doTry: {
          steps: [{ throwException: { exceptionType: "java.io.IOException", message: "m" } }],
          doCatch: [{ exception: ["java.io.IOException"], steps: [{ setBody: { simple: "${exception.message}" } }] }],
          doFinally: { steps: [{ to: "mock:out" }] },
        },
      },
    ]),
  ),
  yaml("parameters", steps([{ to: { uri: "bean", parameters: { beanName: "tools", method: "shout" } } }])),
  yaml(
    "setHeaders and marshal",
    steps([
      { setHeaders: { headers: [{ name: "one", constant: "1" }] } },
      { marshal: { json: { library: "Jackson" } } },
    ]),
    [["a", 1]],
  ),
  yaml(
    "short forms",
    steps([
      { setHeader: { name: "h", simple: "${body}" } },
      { removeHeader: "h" },
      { convertBodyTo: "String" },
      { toD: "mock:out" },
    ]),
  ),
];

/** A route with a configuration of its own, which holds what a context would. */
const configured = (id, configuration, list, send) =>
  yaml(
    id,
    JSON.stringify(
      [
        { routeConfiguration: { id, ...configuration } },
        { route: { routeConfigurationId: id, from: { uri: "direct:in", steps: list } } },
      ],
      undefined,
      1,
    ),
    send,
  );
const mark = (text) => ({ setBody: { simple: `\${body}${text}` } });
const FAIL = { throwException: { exceptionType: "java.io.IOException", message: "no" } };
const SEEN = { to: "mock:seen" };
const handlers = [
  configured("intercept", { intercept: [{ intercept: { steps: [SEEN] } }] }, [mark("1"), mark("2")]),
  configured(
    "interceptFrom",
    { interceptFrom: [{ interceptFrom: { steps: [mark("i"), { removeHeaders: "Camel*" }] } }] },
    [mark("1")],
  ),
  ...[false, true].map((skipSendToOriginalEndpoint) =>
    configured(
      `interceptSend-${skipSendToOriginalEndpoint}`,
      {
        interceptSendToEndpoint: [
          {
            interceptSendToEndpoint: {
              uri: "mock:out",
              skipSendToOriginalEndpoint,
              steps: [mark("i"), { removeHeaders: "Camel*" }],
            },
          },
        ],
      },
      [{ to: "mock:out" }, { to: "mock:other" }],
    ),
  ),
  ...[{}, { useOriginalMessage: true }, { redeliveryPolicy: { maximumRedeliveries: 2, redeliveryDelay: 0 } }].map(
    (settings, index) =>
      configured(
        `deadLetterChannel-${index}`,
        { errorHandler: { deadLetterChannel: { deadLetterUri: "mock:dead", ...settings } } },
        [mark("1"), FAIL, SEEN],
      ),
  ),
];

export const PATTERN_CASES = [...handlers, ...content, ...routing, ...fanOut, ...state, ...failures, ...inYaml];
