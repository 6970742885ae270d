import { expect } from "chai";
import { until } from "../../../support/index.ts";
import { bodies, routesXml, sharedContainer } from "./support.ts";

const simple = (text) => `<simple>${text}</simple>`;
const set = (text) => `<setBody>${simple(text)}</setBody>`;
const header = (name, text) => `<setHeader name="${name}">${simple(text)}</setHeader>`;
const sub = (name, steps) => `<route><from uri="direct:${name}"/>${steps}</route>`;
const fail = (type = "IllegalArgumentException") =>
  `<throwException exceptionType="java.lang.${type}" message="boom"/>`;
const failOn = (body) => `<filter>${simple(`\${body} == '${body}'`)}${fail()}</filter>`;
const strategy = (name) =>
  `aggregationStrategy="#class:org.apache.camel.processor.aggregate.${name}AggregationStrategy"`;
const handled = (steps, inside = "") =>
  `<onException><exception>java.lang.Exception</exception>${inside}<handled><constant>true</constant></handled>${steps}</onException>`;
const byInitial = `<correlationExpression>${simple("${body.substring(0,1)}")}</correlationExpression>`;
const OUT = '<to uri="mock:out"/>';
const FAILS = Symbol("fails");

// A name, the steps of direct:in, the bodies to send, the replies, what mock:out gets, and what else the file holds.
const CASES = [
  [
    "split into groups of bodies",
    `<split ${strategy("GroupedBody")}><tokenize token=","/>${set("${body}!")}</split>`,
    ["a,,b"],
    [["a!", "!", "b!"]],
  ],
  ["split of nothing", `<split>${simple("${body}")}${OUT}</split>`, ["", null, [null, 1]], ["", null, [null, 1]], [1]],
  [
    "split by a delimiter",
    `<split delimiter=";">${simple("${body}")}${OUT}</split>`,
    ["a,b;c"],
    ["a,b;c"],
    ["a,b", "c"],
  ],
  [
    "split at a bar",
    `<split><tokenize token="|"/>${set("${body}${header.CamelSplitIndex}")}${OUT}</split>`,
    ["ab|c"],
    ["ab|c"],
    ["ab0", "c1"],
  ],
  [
    "split of a map",
    `<split>${simple("${body}")}${set("${body.key}:${body.value}")}${OUT}</split>`,
    [{ a: 1, b: 2 }],
    [{ a: 1, b: 2 }],
    ["a:1", "b:2"],
  ],
  [
    "split between tokens",
    `<split><tokenize token="[" endToken="]"/>${OUT}</split>`,
    ["x[a]y[b]"],
    ["x[a]y[b]"],
    ["a", "b"],
  ],
  [
    "split into XML elements",
    `<split streaming="true"><tokenize token="i" xml="true"/>${OUT}</split>${set("done")}`,
    ["<r><i>1</i><i>2</i></r>"],
    ["done"],
    ["<i>1</i>", "<i>2</i>"],
  ],
  [
    "split that shares its unit of work",
    `${handled(OUT).replace("<onException>", '<onException useOriginalMessage="true">')}<split shareUnitOfWork="true"><tokenize token=","/>${failOn("b")}</split>${set("never")}`,
    ["a,b"],
    ["a,b"],
    ["a,b"],
  ],
  [
    "parallel split with a failure",
    `<split parallelProcessing="true"><tokenize token=","/><delay><constant>1</constant></delay>${failOn("b")}${OUT}</split>`,
    ["a,b,c"],
    [FAILS],
    ["a", "c"],
  ],
  [
    "multicast with a handled branch",
    `${handled(set("sorry"))}<multicast>${fail()}${OUT}</multicast>${set("never")}`,
    ["x"],
    ["sorry"],
    ["x"],
  ],
  [
    "recipient list with a strategy",
    `<recipientList delimiter=";" parallelProcessing="true" ${strategy("String")}><constant>direct:a;direct:b</constant></recipientList>`,
    ["x"],
    ["AB"],
    [],
    sub("a", `<delay><constant>5</constant></delay>${set("A")}`) + sub("b", set("B")),
  ],
  [
    "retry of one recipient",
    `${handled("", '<redeliveryPolicy maximumRedeliveries="1" redeliveryDelay="0"/>')}<recipientList><constant>mock:out,direct:a</constant></recipientList>`,
    ["x"],
    ["x"],
    ["x", "x", "x"],
    sub("a", `<errorHandler><noErrorHandler/></errorHandler>${OUT}${fail()}`),
  ],
  [
    "enrich that keeps the original",
    `<enrich ${strategy("UseOriginal")}>${simple("direct:${body}")}</enrich>`,
    ["a"],
    ["a"],
    ["A"],
    sub("a", set("A") + OUT),
  ],
  ["enrich that fails", "<enrich><constant>direct:a</constant></enrich>", ["x"], [FAILS], [], sub("a", fail())],
  [
    "pollEnrich of a waiting message",
    `<to uri="seda:box" pattern="InOnly"/>${set("other")}<pollEnrich timeout="0"><constant>seda:box</constant></pollEnrich>`,
    ["x"],
    ["x"],
  ],
  [
    "aggregate by key",
    `<aggregate completionSize="2" ${strategy("GroupedBody")}>${byInitial}${OUT}</aggregate>`,
    ["a1", "b1", "b2", "a2"],
    ["a1", "b1", "b2", "a2"],
    [
      ["b1", "b2"],
      ["a1", "a2"],
    ],
  ],
  [
    "aggregate to a computed size",
    `<aggregate ${strategy("String")}>${byInitial}<completionSizeExpression>${simple("${body.substring(1)}")}</completionSizeExpression>${OUT}</aggregate>`,
    ["a1", "b2", "b2"],
    ["a1", "b2", "b2"],
    ["a1", "b2b2"],
  ],
  [
    "aggregate at intervals",
    `<aggregate completionInterval="20" ${strategy("String")}>${byInitial}${set("${body} ${exchangeProperty.CamelAggregatedCompletedBy}")}${OUT}</aggregate>`,
    ["a"],
    ["a"],
    ["a interval"],
  ],
  [
    "aggregate with a closed key, or none",
    `<aggregate completionSize="1" closeCorrelationKeyOnCompletion="5" ${strategy("String")}>${byInitial}${OUT}</aggregate>`,
    ["a1", "a2", null],
    ["a1", FAILS, FAILS],
    ["a1"],
  ],
  [
    "resequence in reverse",
    `<resequence><batchConfig batchSize="3" reverse="true" allowDuplicates="true"/>${simple("${body}")}${OUT}</resequence>`,
    [1, 2, 1],
    [1, 2, 1],
    [2, 1, 1],
  ],
  [
    "duplicates that are only marked",
    `<idempotentConsumer skipDuplicate="false">${simple("${body}")}${set("${body}${exchangeProperty.CamelDuplicateMessage}")}</idempotentConsumer>`,
    ["a", "a"],
    ["a", "atrue"],
  ],
  [
    "a key that outlasts its failure",
    `<idempotentConsumer removeOnFailure="false"><constant>k</constant>${failOn("bad")}${OUT}</idempotentConsumer>`,
    ["bad", "ok"],
    [FAILS, "ok"],
    [],
  ],
  [
    "failover on a named class only",
    `<loadBalance><failover><exception>java.lang.IllegalStateException</exception></failover><to uri="direct:a"/>${OUT}</loadBalance>`,
    ["bad", "down"],
    [FAILS, "down"],
    ["down"],
    sub("a", failOn("bad") + fail("IllegalStateException")),
  ],
  [
    "failover on a failure that passes onWhen only",
    `<loadBalance><failover><onWhen>${simple("${body} == 'down'")}</onWhen></failover><to uri="direct:a"/>${OUT}</loadBalance>`,
    ["bad", "down"],
    [FAILS, "down"],
    ["down"],
    sub("a", fail("IllegalStateException")),
  ],
  ["a topic balancer", `<loadBalance><topic/>${OUT}${set("y")}${OUT}</loadBalance>`, ["x"], ["x"], ["x", "x"]],
  [
    "a while loop",
    `<loop doWhile="true">${simple("${body.length()} &lt; 3")}${set("${body}+")}</loop>`,
    ["x"],
    ["x++"],
  ],
  [
    "claim checks on a stack",
    `<claimCheck operation="Push"/>${set("two")}<claimCheck operation="Push"/>${set("three")}<claimCheck operation="Pop"/>${OUT}<claimCheck operation="Pop"/>`,
    ["one"],
    ["one"],
    ["two"],
  ],
  [
    "a claim check's filter",
    `${header("a", "old")}<claimCheck operation="Set" key="k"/>${header("a", "new")}${set("kept")}<claimCheck operation="Get" key="k" filter="header:a*"/>${set("${body} ${header.a}")}`,
    ["x"],
    ["kept old"],
  ],
  [
    "a reply into a variable",
    `<setVariable name="q">${simple("ask")}</setVariable><to uri="direct:a" variableSend="q" variableReceive="r"/>${set("${body} ${variable.r}")}`,
    ["x"],
    ["x ask!"],
    [],
    sub("a", set("${body}!")),
  ],
  ["validate", `<validate>${simple("${body} regex '\\d+'")}</validate>`, ["12", "1a"], ["12", FAILS]],
  [
    "sort and sample",
    `<sample messageFrequency="2"/><sort>${simple("${body}")}</sort>`,
    ["b,a", "10,9"],
    ["b,a", ["10", "9"]],
  ],
  [
    "doFinally after a failure that nothing catches",
    `<doTry>${fail()}<doCatch><exception>java.io.IOException</exception>${set("no")}</doCatch><doFinally>${OUT}</doFinally></doTry>`,
    ["x"],
    [FAILS],
    ["x"],
  ],
  [
    "a called route's own handler inside doTry",
    `<doTry><to uri="direct:a"/><doCatch><exception>java.lang.Exception</exception>${set("caught")}</doCatch></doTry>${set("after")}`,
    ["x"],
    ["sorry"],
    [],
    sub("a", handled(set("sorry")) + fail()),
  ],
  [
    "a caller's handler and a called route's failure",
    `${handled(OUT)}<to uri="direct:a"/>`,
    ["x"],
    [FAILS],
    [],
    sub("a", fail()),
  ],
  [
    "the count of tries after an unhandled failure",
    `<onException><exception>java.lang.Exception</exception><redeliveryPolicy maximumRedeliveries="2" redeliveryDelay="0"/>${set("${header.CamelRedeliveryCounter}")}${OUT}</onException>${fail()}`,
    ["x"],
    [FAILS],
    [2],
  ],
  [
    "a dead letter as it arrived",
    `<errorHandler><deadLetterChannel deadLetterUri="mock:out" useOriginalMessage="true"/></errorHandler>${set("changed")}${fail()}`,
    ["x"],
    ["x"],
    ["x"],
  ],
  [
    "a shared handler that calls a failing route",
    fail(),
    ["x"],
    [FAILS],
    ["x", "x"],
    handled('<to uri="direct:a"/>') + sub("a", OUT + fail()),
  ],
  [
    "a shared onCompletion, once",
    '<to uri="direct:a"/>',
    ["x"],
    ["A"],
    ["A done"],
    `<onCompletion>${set("${body} done")}<to uri="direct:b"/></onCompletion>${sub("a", set("A"))}${sub("b", OUT)}`,
  ],
  [
    "an intercept that stops",
    `<intercept><when>${simple("${body} == 'b'")}</when><stop/></intercept>${OUT}${set("b")}${set("c")}`,
    ["a"],
    ["b"],
    ["a"],
  ],
  [
    "an intercept of sources",
    '<to uri="direct:a"/>',
    ["x"],
    ["x+"],
    [],
    `<interceptFrom uri="direct:a*">${set("${body}+")}</interceptFrom>${sub("a", "<stop/>")}`,
  ],
  [
    "an intercept of some sends",
    `<interceptSendToEndpoint uri="mock:*" skipSendToOriginalEndpoint="true"><onWhen>${simple("${body} == 'test'")}</onWhen>${set("${header.CamelInterceptedEndpoint}")}</interceptSendToEndpoint><toD uri="mock:out\${header.none}"/>`,
    ["test", "real"],
    ["mock://out", "real"],
    ["real"],
  ],
  ["a full seda queue", '<to uri="seda:small?size=1" pattern="InOnly"/>', ["a", "b"], ["a", FAILS]],
  [
    "a seda queue with several subscribers",
    '<to uri="seda:all"/>',
    ["x"],
    ["x"],
    ["x", "x"],
    [1, 2].map(() => `<route><from uri="seda:all?multipleConsumers=true"/>${OUT}</route>`).join(""),
  ],
  ["a missing consumer", '<to uri="direct:none?block=false"/>', ["x"], [FAILS]],
  [
    "an endpoint by reference",
    '<to uri="ref:target"/><to uri="log:seen?showAll=true"/>',
    ["x"],
    ["x"],
    ["x"],
    '<endpoint id="target" uri="mock:out"/>',
  ],
];

describe("patterns", () => {
  const shared = sharedContainer();

  for (const [index, [name, steps, sent, replies, received = [], more = ""]] of (CASES as any[]).entries()) {
    it(name, async () => {
      const { box } = shared;
      await box.deploy(
        `case${index}.xml`,
        routesXml(more + sub("in", steps)).replaceAll(/(?<=<\/?)routes\b/g, "camelContext"),
      );
      const actual = [];
      for (const body of sent)
        actual.push(
          await box.request("direct:in", { body }).then(
            (reply) => reply.body,
            () => FAILS,
          ),
        );
      expect(actual).to.deep.equal(replies);
      await until(() => bodies(box, "out").length >= received.length);
      expect(bodies(box, "out")).to.deep.equal(received);
    });
  }
});
