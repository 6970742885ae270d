// CXF's and zeep's clients against our servers, ours against CXF's, and the same routes on Camel and on us.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { toText } from "../../../bundles/libraries/values/index.ts";
import {
  callSoap,
  CANCEL,
  canonical,
  cxfBundle,
  envelope,
  ORDER,
  PLACE,
  SHOP,
  SHOP_CLASSES,
  SOAP12,
} from "../../support/cxf.ts";
import { bodyXml, call, headerXml, routesXml, routeXml, startBackEnd, toXml } from "../../support/http.ts";
import { freePort, projectRoot, rejection } from "../../support/index.ts";
import { startCxf } from "./peer.ts";

const DIFFERENCES = readFileSync(join(projectRoot, "docs/camel-differences.md"), "utf8");
const ORDERS = `wsdlURL=classpath:wsdl/orders.wsdl&serviceName={${SHOP}}OrderService&portName={${SHOP}}Port`;
const PAYLOAD = `${ORDERS}11&dataFormat=PAYLOAD`;
const SUMS =
  "wsdlURL=classpath:wsdl/sums.wsdl&serviceName={urn:sums}SumsService&portName={urn:sums}SumsPort&dataFormat=PAYLOAD";
const RECEIPT = `<placeResponse xmlns="${SHOP}"><receipt>r1</receipt></placeResponse>`;
const FAULT = `<s:Fault xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><faultcode>s:Client</faultcode><faultstring>No</faultstring><detail><why>shut</why></detail></s:Fault>`;
const ITEM = `<item id="7"><name>Zoë &amp; Co</name><price>12.50</price><weight>2</weight><tags><tag>a</tag><tag/></tags><part><name>lid</name></part><photo>AP8=</photo></item>`;
const AS_SOAP12 = { type: 'application/soap+xml; charset=utf-8; action="urn:echo"' };
const xmlBody = (xml) => `<setBody><simple><![CDATA[${xml}]]></simple></setBody>`;
const SAME = "<removeHeader name='none'/>";
const NAMES = xmlBody("<seen>${header.CamelCxfOperationName} ${header.CamelCxfOperationNamespace}</seen>");
const reserve = (item) => envelope(`<t:reserve xmlns:t="http://shop/">${item}<count>2</count></t:reserve>`);

/** Each is served by both, and sent these envelopes. A fault's wording is free. */
const SERVED = {
  "PAYLOAD echoes": {
    options: PAYLOAD,
    steps: SAME,
    send: [envelope(ORDER), envelope(CANCEL), [envelope(ORDER), { action: "urn:echo" }]],
  },
  "the operation's headers": { options: PAYLOAD, steps: NAMES, send: [envelope(PLACE), envelope(ORDER)] },
  "no contract": { options: "dataFormat=PAYLOAD", steps: NAMES, send: [envelope("<any/>")] },
  "SOAP 1.2": {
    options: `${ORDERS}12&dataFormat=PAYLOAD`,
    steps: SAME,
    send: [
      [envelope(ORDER, "", SOAP12), AS_SOAP12],
      envelope(ORDER),
      [envelope("<other/>", "", SOAP12), { type: "application/soap+xml" }],
    ],
  },
  "bad requests": {
    options: PAYLOAD,
    steps: SAME,
    send: [
      envelope("<other/>"),
      "<a",
      [envelope(ORDER, "", SOAP12), AS_SOAP12],
      envelope(ORDER, '<key xmlns="urn:x" s:mustUnderstand="1"/>'),
    ],
  },
  "another operation's action": {
    options: PAYLOAD,
    steps: SAME,
    send: [
      [envelope(ORDER), { action: "urn:nothing" }],
      [envelope(ORDER), { action: "urn:place" }],
    ],
    codes: false,
  },
  "a fault as the payload": {
    options: PAYLOAD,
    steps: xmlBody(FAULT),
    send: [envelope(PLACE)],
    differs: "A `Fault` as a PAYLOAD reply",
  },
  "a failure": {
    options: PAYLOAD,
    steps: '<throwException exceptionType="java.io.IOException" message="secret"/>',
    send: [envelope(PLACE)],
  },
  validation: {
    options: `${PAYLOAD}&schemaValidationEnabled=true`,
    steps: SAME,
    send: [envelope(ORDER), envelope(ORDER.replace("<count>2", "<count>0"))],
    codes: false,
  },
  RAW: {
    options: `${ORDERS}11&dataFormat=RAW`,
    steps: '<convertBodyTo type="String"/>',
    send: [envelope("<other/>", '<key xmlns="urn:x"/>')],
  },
  "the RPC style": {
    options: SUMS,
    steps: xmlBody("<sum>5</sum>"),
    send: [envelope('<t:add xmlns:t="urn:sums"><a>2</a><b>3</b></t:add>')],
  },
  POJO: {
    options: "serviceClass=shop.Stock",
    steps: "<setBody><simple>${body[0]}</simple></setBody>",
    send: [reserve(ITEM), reserve("<item><colour/></item>")],
  },
  "a caller's headers": {
    options: PAYLOAD,
    steps: SAME,
    send: [envelope(ORDER, '<key xmlns="urn:x">k</key>')],
    differs: "SOAP headers",
  },
  "a failure of a one-way call": {
    options: PAYLOAD,
    steps: '<throwException exceptionType="java.io.IOException" message="no"/>',
    send: [envelope(CANCEL)],
    differs: "A one-way SOAP call",
  },
};

const jaxb = (options = "") => `<jaxb contextPath="shop" ${options}/>`;
const through = (format, other = format) => `<unmarshal>${format}</unmarshal><marshal>${other}</marshal>`;
const calling =
  (options, operation = "place") =>
  (backEnd) =>
    headerXml("CamelCxfOperationName", operation) + toXml(`cxf:${backEnd}?${options}`);

/** Each is a `direct:` route on both. The back end gives `answer`, and what it is sent is compared too. */
const DIRECT = {
  "a PAYLOAD client": { steps: calling(PAYLOAD), body: PLACE, answer: envelope(RECEIPT) },
  "a SOAP 1.2 client": {
    steps: calling(`${ORDERS}12&dataFormat=PAYLOAD`),
    body: PLACE,
    answer: envelope(RECEIPT, "", SOAP12),
  },
  "a client's wrong payload": { steps: calling(PAYLOAD), body: ORDER, answer: envelope(RECEIPT), fails: true },
  "a client that gets a fault": {
    steps: (backEnd) =>
      `<doTry>${calling(PAYLOAD)(backEnd)}<doCatch><exception>org.apache.cxf.binding.soap.SoapFault</exception>${bodyXml("${exception.reason} ${exception.faultCode} ${exception.statusCode}")}</doCatch></doTry>`,
    body: PLACE,
    answer: envelope(FAULT),
    status: 500,
  },
  "a RAW client that gets a fault": {
    steps: (backEnd) =>
      headerXml("SOAPAction", '"urn:place"') +
      toXml(`cxf:${backEnd}?dataFormat=RAW`) +
      bodyXml("${header.CamelHttpResponseCode} ${body}"),
    body: envelope(PLACE),
    answer: envelope(FAULT),
    status: 500,
  },
  "jaxb there and back": { steps: () => through(jaxb()), body: ITEM, exact: true },
  "jaxb as a fragment": {
    steps: () => through(jaxb('fragment="true" prettyPrint="false" noNamespaceSchemaLocation="a.xsd"')),
    body: ITEM,
  },
  "jaxb's values": {
    steps: () =>
      `<unmarshal>${jaxb()}</unmarshal>${bodyXml("${body.name} ${body.getPrice()} ${body.parts[0].name} ${body.parts.size()}")}`,
    body: ITEM,
  },
  "jaxb and an unknown element": {
    steps: () => through(jaxb()),
    body: "<item><colour>red</colour><name>a</name></item>",
  },
  "jaxb and an unknown root": { steps: () => through(jaxb()), body: "<other/>", fails: true },
  "jaxb and a part": {
    steps: () => through(jaxb('partClass="shop.Item" partNamespace="{urn:x}thing"')),
    body: "<any><name>a</name></any>",
  },
  "jaxb and text": { steps: () => `<marshal>${jaxb()}</marshal>`, body: "<a/>" },
  "jaxb and a bad number": {
    steps: () => through(jaxb()),
    body: "<item><price>1,5</price></item>",
    differs: "A value that JAXB cannot read",
  },
  "soap there": {
    steps: () => through(jaxb(), '<soap contextPath="shop"/>'),
    body: '<n:memo xmlns:n="urn:notes"><text>a</text></n:memo>',
  },
  "soap 1.2 back": {
    steps: () => through('<soap contextPath="shop" version="1.2"/>', jaxb()),
    body: envelope(ITEM, "", SOAP12),
  },
  "soap and a fault": {
    steps: () => '<unmarshal><soap contextPath="shop"/></unmarshal>',
    body: envelope(FAULT),
    fails: true,
  },
};

const XML = { "Content-Type": "application/xml" };
const FORM = { "Content-Type": "application/x-www-form-urlencoded" };
const SIMPLE = "&bindingStyle=SimpleConsumer";
const toldBy = (...names) => bodyXml(names.map((name) => `\${${name}}`).join("|"));

/** Each is a `cxfrs:` route on both, with the requests that it is sent. */
const RESOURCES = {
  "the operation and the request": {
    steps: toldBy("header.operationName", "header.CamelHttpMethod", "header.CamelHttpPath", "header.CamelHttpQuery"),
    send: [["?tag=a&limit=3"], ["/ab/name", { method: "PUT", headers: FORM, body: "name=x" }]],
  },
  "a path with an escape": {
    steps: toldBy("header.CamelHttpPath"),
    send: [["/a%20b/name", { method: "PUT", headers: FORM, body: "name=x" }]],
    differs: "`CamelHttpPath` of a `cxfrs:` server",
  },
  "parameters as a list": {
    steps: toldBy("body[0]", "body[1]", "body[2]", "body[3]"),
    send: [[";colour=red?tag=a+b&tag=%C3%AB", { headers: { "X-Shop": "north" } }], ["?limit=x"]],
  },
  "parameters as headers": {
    options: SIMPLE,
    steps: toldBy("header.id", "header.name", "header.tag", "header.limit", "header.colour"),
    send: [[";colour=red?tag=a&tag=b"], ["/7/name", { method: "PUT", headers: FORM, body: "name=Tea+%26+Co" }]],
  },
  "an entity there and back": {
    options: SIMPLE,
    steps: "<convertBodyTo type='shop.Item'/>",
    send: [
      ["", { headers: { ...XML, Accept: "application/xml" }, body: ITEM }],
      ["", { headers: XML, body: "<item" }],
    ],
  },
  "a status that the route sets": {
    steps: headerXml("CamelHttpResponseCode", "202") + bodyXml("later"),
    send: [[""]],
  },
  "no body": { steps: bodyXml("${null}"), send: [["/7", { method: "DELETE" }], ["/7"]] },
  "a failure": {
    steps: '<throwException exceptionType="java.lang.IllegalStateException" message="no"/>',
    send: [["/7"], ["/tea"], ["/7", { method: "PUT" }]],
  },
};

const byHttp = (method, path) => headerXml("CamelHttpMethod", method) + headerXml("CamelHttpPath", path);
const byOperation = (name) => headerXml("operationName", name);
const PROXY = "?resourceClasses=shop.Items&httpClientAPI=false";
const STATUS_AND_BODY = toldBy("header.CamelHttpResponseCode", "bodyAs(String)");
const TEXT = { "Content-Type": "text/plain" };

/** Each calls a back end with `cxfrs:` from both. What the back end gets and what the route replies must agree. */
const REST_CALLS = {
  "a GET with a query": { before: byHttp("GET", "/items/7") + headerXml("CamelHttpQuery", "tag=a&amp;limit=3") },
  "a GET leaves the body out": { before: byHttp("GET", "/items"), body: "left over" },
  "a POST of text": { before: byHttp("POST", "/items") + headerXml("Content-Type", "application/xml"), body: ITEM },
  "a PUT with a header of its own": {
    before: byHttp("PUT", "/items/7") + headerXml("Content-Type", "text/plain") + headerXml("X-Shop", "north"),
    body: "Tea",
  },
  "a DELETE that gets no body": { before: byHttp("DELETE", "/items/7"), answer: { status: 204 } },
  "a path with a space": { before: byHttp("GET", "/items/a b") },
  "a query in the address": { options: "?colour=red", before: byHttp("GET", "/items") },
  "a header of the reply": {
    before: byHttp("GET", "/items"),
    after: toldBy("header.X-Stock"),
    answer: { headers: { ...TEXT, "X-Stock": "12" }, body: "tea" },
  },
  "a 404 fails": { before: byHttp("GET", "/items/8"), answer: { status: 404, headers: TEXT, body: "no" }, fails: true },
  "a 302 fails": { before: byHttp("GET", "/items"), answer: { status: 302, headers: { Location: "/x" } }, fails: true },
  "a 500 that is let through": {
    options: "?throwExceptionOnFailure=false",
    before: byHttp("GET", "/items"),
    answer: { status: 500, headers: TEXT, body: "down" },
  },
  "an operation with an entity": {
    options: PROXY,
    before: "<unmarshal><jaxb contextPath='shop'/></unmarshal>" + byOperation("add"),
    after: toldBy("body.name", "body.price"),
    body: ITEM,
    answer: { headers: XML, body: ITEM },
  },
  "an operation with no parameters": {
    options: PROXY,
    before: bodyXml("${null}") + byOperation("newest"),
    after: toldBy("body.name"),
    answer: { headers: XML, body: ITEM },
  },
  "an operation that is not declared": { options: PROXY, before: byOperation("polish"), fails: true },
};

const restCallOf = (name) => `c${Object.keys(REST_CALLS).indexOf(name)}x`;
const restPathOf = (name) => `r${Object.keys(RESOURCES).indexOf(name)}x`;
const pathOf = (cases, name) => `${cases === SERVED ? "s" : "d"}${Object.keys(cases).indexOf(name)}x`;
const routesOn = (origin, backEnd) => [
  ...Object.entries(SERVED).map(([name, { options, steps }]) =>
    routeXml(`cxf:${origin}/${pathOf(SERVED, name)}?${options}`, steps),
  ),
  ...Object.entries(RESOURCES).map(([name, { options = "", steps }]) =>
    routeXml(`cxfrs:${origin}/${restPathOf(name)}?resourceClasses=shop.Items${options}`, steps),
  ),
  ...Object.entries(REST_CALLS).map(([name, { before, options = "", after = STATUS_AND_BODY }]) =>
    routeXml(`direct:${restCallOf(name)}`, before + toXml(`cxfrs:${backEnd}/api${options}`) + after),
  ),
  ...Object.entries(DIRECT).map(([name, { steps }]) => routeXml(`direct:${pathOf(DIRECT, name)}`, steps(backEnd))),
];

function expectAgreement(camel, here, { differs }) {
  if (!differs) return expect(here).to.eql(camel);
  expect(DIFFERENCES).to.include(`\n| ${differs} |`);
  return expect(here).not.to.eql(camel);
}

describe("CXF, Camel and zeep as peers", function () {
  this.timeout(300_000);
  let box, cxf, backEnd, origin;
  before(async () => {
    backEnd = await startBackEnd();
    origin = `http://127.0.0.1:${await freePort()}`;
    cxf = await startCxf((own) => routesXml(...routesOn(own, backEnd.url)));
    box = await startContainer({ features: ["camel-core"] });
    const beans = `<bean id="stock" class="shop.Stock"/>
      <jaxws:endpoint implementor="#stock" address="${origin}/stock"/>
      <jaxws:endpoint implementor="#stock" address="${origin}/stock12" bindingUri="http://www.w3.org/2003/05/soap/bindings/HTTP/"/>
      <jaxrs:server address="${origin}/api"><jaxrs:serviceBeans><bean class="shop.Items"/></jaxrs:serviceBeans></jaxrs:server>`;
    const routes = [
      ...routesOn(origin, backEnd.url),
      ...["11", "12"].map((version) =>
        routeXml(`cxf:${origin}/orders${version}?${ORDERS}${version}&schemaValidationEnabled=true`, SAME),
      ),
      routeXml(`cxf:${origin}/sums?wsdlURL=wsdl/sums.wsdl`, bodyXml("${body[0]}${body[1]}")),
      routeXml(
        `cxf:${origin}/guarded?${ORDERS}11&wssUsername=ann&wssPassword=sésame`,
        bodyXml("${header.CamelAuthentication}"),
      ),
      routeXml("direct:byClass", toXml(`cxf:${cxf.origin}/stock?serviceClass=shop.Stock`)),
      routeXml("direct:byWsdl", toXml(`cxf:?wsdlURL=RAW(${cxf.origin}/stock?wsdl)&schemaValidationEnabled=true`)),
      routeXml("direct:strict", toXml(`cxf:?wsdlURL=RAW(${cxf.origin}/strict?wsdl)&addressing=true`)),
      routeXml("direct:rest", toXml(`cxfrs:${cxf.origin}/api?resourceClasses=shop.Items&httpClientAPI=false`)),
    ];
    await box.deploy("shop", cxfBundle(beans, routes.join("\n"), SHOP_CLASSES));
  });
  after(() => Promise.all([box?.stop(), cxf?.stop(), backEnd?.stop()]));

  for (const manner of ["plain", "wsdl", "mtom,addressing", "soap12,mtom"]) {
    it(`serves CXF's JAX-WS client: ${manner}`, async () => {
      const { text } = await cxf.ask(`/soap?${manner}`, `${origin}/stock${manner.includes("soap12") ? "12" : ""}`);
      expect(text).to.equal("[[tea, rice], 9007199254740993 Zoë & <Co> x2 12.50 [green, loose] -1, Too many 3]");
    });
  }

  for (const route of ["byClass", "byWsdl", "strict"]) {
    it(`calls CXF's JAX-WS server: ${route}`, async () => {
      const ask = async (operationName, body) =>
        (await box.request(`direct:${route}`, { body, headers: { operationName } })).body;
      const photo = Buffer.alloc(5000, 255);
      const [item] = await ask("reserve", [{ id: 9007199254740993n, name: "Zoë", price: "12.50", photo }, 2]);
      expect([item.id, item.name, String(item.price), item.photo]).to.eql([
        9007199254740993n,
        "Zoë x2",
        "12.50",
        photo,
      ]);
      expect(await ask("names", null)).to.eql([["tea", "rice"]]);
      expect(await ask("forget", 7)).to.equal(7);
      expect(await rejection(ask("reserve", [{}, 10]))).to.deep.include({
        name: "SoldOut",
        message: "Too many",
        faultInfo: { missing: 3 },
      });
    });
  }

  it("serves CXF's JAX-RS client as CXF's server does", async () => {
    const [theirs, ours] = await Promise.all([cxf.origin, origin].map((server) => cxf.ask("/rest", `${server}/api`)));
    expect([theirs.status, ours.text]).to.eql([200, theirs.text]);
  });

  it("matches JAX-RS requests as CXF's server does", async () => {
    const xml = { "Content-Type": "application/xml" };
    const requests = [
      ["/7"],
      ["/7/"],
      ["/newest"],
      ["/tea"],
      ["/8"],
      ["/7/other"],
      ["?limit=x"],
      [";colour=red?tag=a+b&tag=%C3%AB"],
      ["/7", { method: "HEAD" }],
      ["/7", { method: "OPTIONS" }],
      ["/7", { method: "PUT" }],
      ["/7", { method: "DELETE" }],
      ["/7", { headers: { Accept: "text/csv" } }],
      ["/7", { headers: { Accept: "text/csv, application/*;q=0.5" } }],
      ["", { headers: xml, body: ITEM }],
      ["", { headers: xml, body: "<item" }],
      ["", { headers: { "Content-Type": "text/csv" }, body: "a" }],
    ];
    for (const [path, options] of requests) {
      const [theirs, ours] = await Promise.all(
        [cxf.origin, origin].map(async (server) => {
          const { status, text } = await call(`${server}/api/items${path}`, options);
          return { status, text: status < 300 && text };
        }),
      );
      const [expected, actual] = [theirs, ours].map((reply) => ({
        ...reply,
        text: reply.text?.[0] === "<" ? canonical(reply.text) : reply.text,
      }));
      expect(actual, JSON.stringify([path, options])).to.eql(expected);
    }
  });

  it("calls CXF's JAX-RS server", async () => {
    const ask = async (operationName, body) =>
      (await box.request("direct:rest", { body, headers: { operationName } })).body;
    expect(await ask("add", { name: "Zoë", tags: ["a"] })).to.eql({ id: 9, name: "Zoë", tags: ["a"], parts: [] });
    expect(toText(await ask("search", [["a&b", "c"], 3, "s", "red", "b2"]))).to.equal("a&b+c 3 s red b2");
    expect(toText(await ask("rename", ["a b", "Tea & Co"]))).to.equal("a b is Tea & Co");
    expect((await rejection(ask("find", 8))).statusCode).to.equal(404);
  });

  it("serves zeep, from the WSDLs that it publishes", async () => {
    const { stdout } = await promisify(execFile)("/usr/bin/python3", [
      join(import.meta.dirname, "with_zeep.py"),
      origin,
    ]);
    const seen = JSON.parse(stdout.replaceAll("9007199254740993", '"exact"'));
    const order = {
      "customer-name": "Zoë & Co",
      line: [{ count: 2, price: "12.50", sku: "tea" }],
      due: "2026-03-04",
      note: null,
      scan: "b'scan'",
      ID: "exact",
    };
    expect(seen).to.deep.include({
      11: [order, null],
      12: [order, null],
      rpc: 23,
      stock: [["tea", "rice"], "Tea x2", ["Server", "Too many", "3"]],
    });
    expect(seen.tokens.map((outcome) => [outcome].flat()[0])).to.eql([
      "ann",
      "ann",
      "FailedAuthentication",
      "InvalidSecurity",
    ]);
  });

  for (const [name, one] of Object.entries(SERVED)) {
    it(`serves as Camel does: ${name}`, async () => {
      const outcomesAt = async (server) => {
        const outcomes = [];
        for (const request of one.send) {
          const { status, version, payload, blocks, fault } = await callSoap(
            `${server}/${pathOf(SERVED, name)}`,
            ...[request].flat(),
          );
          const compared = fault && { ...fault, code: one.codes === false || fault.code, reason: undefined };
          outcomes.push({ status, version, blocks, content: compared ?? payload });
        }
        return outcomes;
      };
      expectAgreement(await outcomesAt(cxf.origin), await outcomesAt(origin), one);
    });
  }

  for (const [name, one] of Object.entries(RESOURCES)) {
    it(`serves cxfrs: as Camel does: ${name}`, async () => {
      const outcomesAt = async (server) => {
        const outcomes = [];
        for (const [path, options] of one.send) {
          const { status, text } = await call(`${server}/${restPathOf(name)}/items${path}`, options);
          outcomes.push({ status, text: status < 300 && (text.startsWith("<") ? canonical(text) : text) });
        }
        return outcomes;
      };
      expectAgreement(await outcomesAt(cxf.origin), await outcomesAt(origin), one);
    });
  }

  for (const [name, one] of Object.entries(REST_CALLS)) {
    it(`calls with cxfrs: as Camel does: ${name}`, async () => {
      const { body = "", answer = { headers: TEXT, body: "tea" } } = one;
      backEnd.answer = () => answer;
      const outcomeOf = (reply) => ({
        reply,
        sent: backEnd.requests.splice(0).map(({ method, url, headers, text }) => ({
          request: `${method} ${url}`,
          shop: headers["x-shop"],
          type: text && headers["content-type"]?.split(";")[0],
          body: text.startsWith("<") ? canonical(text) : text,
        })),
      });
      const theirs = await cxf.ask(`/direct/${restCallOf(name)}`, body);
      expect(theirs.status, theirs.text).to.equal(one.fails ? 500 : 200);
      const camel = outcomeOf(one.fails ? "fails" : theirs.text);
      const ours = await box.request(`direct:${restCallOf(name)}`, { body }).then(
        (reply) => toText(reply.body),
        () => "fails",
      );
      expectAgreement(camel, outcomeOf(ours), one);
    });
  }

  for (const [name, one] of Object.entries(DIRECT)) {
    it(`routes as Camel does: ${name}`, async () => {
      const type = one.answer?.includes(SOAP12) ? "application/soap+xml" : "text/xml";
      backEnd.answer = () => ({ status: one.status, headers: { "Content-Type": type }, body: one.answer });
      const outcomeOf = (text) => ({
        body: text?.startsWith("<") && !one.exact ? canonical(text) : text,
        sent: backEnd.requests
          .splice(0)
          .map((request) => [
            canonical(request.text),
            request.headers.soapaction,
            /action="[^"]*"/.exec(request.headers["content-type"])?.[0],
          ]),
      });
      const reply = await cxf.ask(`/direct/${pathOf(DIRECT, name)}`, one.body);
      expect(reply.status, reply.text).to.equal(one.fails ? 500 : 200);
      // JAXB declares every namespace of its context, used or not.
      const text = one.exact ? reply.text.replace(' xmlns:ns2="urn:notes"', "") : reply.text;
      const camel = outcomeOf(one.fails ? undefined : text);
      const ours = await box.request(`direct:${pathOf(DIRECT, name)}`, { body: one.body }).then(
        ({ body }) => toText(body),
        () => undefined,
      );
      expectAgreement(camel, outcomeOf(ours), one);
    });
  }
});
