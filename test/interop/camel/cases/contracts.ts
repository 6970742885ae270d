// Data types with their transformers and validators, and stub:. Cases share a context, so each has types of its own.
import {
  block,
  element,
  exception,
  flow,
  handled,
  mock,
  raise,
  route,
  setBody,
  setHeader,
  simple,
  to,
} from "./writing.ts";

const input = (urn, validate = false) => element("inputType", { urn, validate });
const output = (urn, validate = false) => element("outputType", { urn, validate });
const transformers = (...items) => block("transformers", ...items);
const validators = (...items) => block("validators", ...items);
const byRoute = (types, name) => element("endpointTransformer", { ...types, uri: `direct:${name}` });
const marking = (name) => route(`direct:${name}`, setBody(`${name}(\${body})`) + setHeader("by", name));
const longEnough = (type) => element("predicateValidator", { type }, simple("${body.length()} > 2"));
const contract = (id, steps, routes, messages, more) => flow(`contract: ${id}`, steps, messages, { routes, ...more });
const inner = (urn) => route("direct:inner", input(urn) + mock());

export const CONTRACT_CASES = [
  contract("a Java type converts the body", input("java:java.lang.Integer") + mock(), "", ["007", "x"]),
  contract("a reply is converted", output("java:java.lang.Integer") + setBody("00${body}"), "", ["1"]),
  contract(
    "types are matched exactly, then by scheme",
    input("a:One") + ["b:Two", "c:Three", "d:Four"].map((_urn, index) => to(`direct:to${index}`)).join(""),
    transformers(
      byRoute({ fromType: "a:One", toType: "b:Two" }, "exact"),
      byRoute({ fromType: "a", toType: "b" }, "schemes"),
      byRoute({ fromType: "b", toType: "c:Three" }, "fromScheme"),
      byRoute({ fromType: "c:Three", toType: "d" }, "toScheme"),
    ) +
      ["exact", "schemes", "fromScheme", "toScheme"].map(marking).join("") +
      ["b:Two", "c:Three", "d:Four"].map((urn, index) => route(`direct:to${index}`, input(urn) + mock())).join(""),
  ),
  contract(
    "a new body has its class as its type",
    input("e:One") + setBody("new") + to("direct:inner"),
    transformers(
      byRoute({ fromType: "e:One", toType: "f:Two" }, "declared"),
      byRoute({ fromType: "java:java.lang.String", toType: "f:Two" }, "byClass"),
    ) +
      marking("declared") +
      marking("byClass") +
      inner("f:Two"),
  ),
  contract(
    "no transformer",
    input("g:One") + to("direct:inner"),
    transformers(byRoute({ fromType: "g:One", toType: "g:Other" }, "unused")) + marking("unused") + inner("h:Two"),
    ["a"],
    { fails: true },
  ),
  contract(
    "a copy keeps the type",
    input("i:One") + block("multicast", to("direct:inner"), to("direct:inner")),
    transformers(byRoute({ fromType: "i:One", toType: "j:Two" }, "copied")) + marking("copied") + inner("j:Two"),
  ),
  contract(
    "a format serves its scheme in both directions",
    input("k:Order") + mock("written") + to("direct:inner"),
    transformers(element("dataFormatTransformer", { scheme: "k" }, "<json/>")) +
      route("direct:inner", input("java") + mock()),
    [{ body: { id: 7 } }],
    { unshared: ["Content-Type"] },
  ),
  contract("a predicate validates what comes in", input("l:Name", true) + mock(), validators(longEnough("l:Name")), [
    "long",
    "no",
  ]),
  contract(
    "a scheme's validator checks the reply",
    output("m:Name", true) + setBody("${body}!"),
    validators(longEnough("m")),
    ["long", "n"],
  ),
  ...Object.entries({ input, output }).map(([side, declare]) =>
    contract(
      `who handles a validator's failure at the ${side}`,
      element(
        "doTry",
        {},
        to("direct:checked"),
        block("doCatch", exception("org.apache.camel.ValidationException"), mock("caught")),
      ),
      validators(element("endpointValidator", { type: side, uri: "direct:check" })) +
        route("direct:check", raise()) +
        route("direct:checked", declare(side, true) + block("onException", exception(), handled, mock("own")) + mock()),
    ),
  ),
  contract(
    "a route that stops still gives its type",
    output("o:Reply") + "<stop/>" + mock(),
    transformers(byRoute({ fromType: "java:java.lang.String", toType: "o:Reply" }, "late")) +
      route("direct:late", setBody("late")),
  ),
  flow("stub: with no consumer", to("stub:smtp://host?password=x&to=a") + mock(), ["a", "b"]),
  flow("stub: with a consumer", to("stub:jms:queue:stubbed?jmsMessageType=Text") + mock(), ["a"], {
    routes: route("stub:jms:queue:stubbed", setBody("<${body}>")),
  }),
];
