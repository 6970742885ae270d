import { createHash } from "node:crypto";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { keyStoreOf, makeCertificate } from "../../../support/certificates.ts";
import {
  callSoap,
  CANCEL,
  canonical,
  cxfBundle,
  envelope,
  ORDER,
  ORDERS_WSDL,
  PLACE,
  SHOP,
  SHOP_CLASSES,
  SOAP12,
} from "../../../support/cxf.ts";
import { bodyXml, busyClients, call, headerXml, post, routeXml, startBackEnd, toXml } from "../../../support/http.ts";
import { freePort, rejection, temporaryFolder, until } from "../../../support/index.ts";

const WSDL = "wsdlURL=wsdl/orders.wsdl";
const WSSE = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";
const WSU = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";
const receipt = (text) => `<placeResponse xmlns="${SHOP}"><receipt>${text}</receipt></placeResponse>`;
const constant = (xml) => `<setBody><constant><![CDATA[${xml}]]></constant></setBody>`;
const fault = (reason, detail = "") =>
  envelope(
    `<s:Fault><faultcode>s:Server</faultcode><faultstring>${reason}</faultstring><detail>${detail}</detail></s:Fault>`,
  );
const xmlReply = (body, status = 200) => ({ status, headers: { "Content-Type": "text/xml" }, body });
const token = (user, password, more = "") =>
  `<Security xmlns="${WSSE}" s:mustUnderstand="1"><UsernameToken><Username>${user}</Username>${password}${more}</UsernameToken></Security>`;

describe("cxf:", () => {
  let box, port, url, backEnd;
  const deploy = (beans, routes, files) => box.deploy("shop", cxfBundle(beans, routes, files));
  const serve = (options, steps, files) => deploy("", routeXml(`cxf:${url}?${options}`, steps), files);
  const client = (options, beans = "", files = {}) =>
    deploy(beans, routeXml("direct:in", toXml(`cxf:${backEnd.url}/orders?${options}`)), files);
  const refusalOf = async (...bundle) => (await rejection(deploy(...bundle))).message;
  before(async () => {
    port = await freePort();
    url = `http://127.0.0.1:${port}/orders`;
    box = await startContainer({
      features: ["camel-core"],
      config: { http: { host: "127.0.0.1", port: String(port) } },
    });
    backEnd = await startBackEnd();
  });
  afterEach(async () => {
    backEnd.requests.length = 0;
    await box.undeploy("shop");
  });
  after(() => Promise.all([box.stop(), backEnd.stop()]));

  describe("as a server", () => {
    it("gives a route the parameters as plain objects, and wraps its result", async () => {
      await serve(
        WSDL,
        toXml("mock:seen") +
          bodyXml("${header.operationName} ${body[0].customerName} ${body[0].line[0].price} ${body[1]}"),
      );
      const reply = await callSoap(url, envelope(PLACE), { action: "urn:place" });
      expect(reply.payload).to.equal(canonical(receipt("place Zoë &amp; Co 12.50 true")));
      const [{ body, headers }] = box.mock("seen").received;
      expect(body[0]).to.include({ id: 9007199254740993n, due: "2026-03-04+02:00" });
      expect(headers).to.include({ CamelCxfOperationName: "place", operationNamespace: SHOP });
      expect(reply.headers).not.to.have.property("operationname");
    });

    it("converts the list of parameters as its first value, and gives a bean a lone one", async () => {
      const files = { "Clerk.ts": "export class Clerk { take(order) { return { ...order, note: null }; } }" };
      await serve(WSDL, '<bean beanType="Clerk"/><convertBodyTo type="com.acme.shop.Order"/>', files);
      expect((await callSoap(url, envelope(ORDER))).payload).to.contain(
        `<{${SHOP}}note {http://www.w3.org/2001/XMLSchema-instance}nil=true>`,
      );
      await serve(WSDL, '<convertBodyTo type="com.acme.shop.Order"/>' + bodyXml("${body.getCustomerName()}"));
      expect((await callSoap(url, envelope(PLACE))).payload).to.equal(canonical(receipt("Zoë &amp; Co")));
    });

    it("reads a cxfEndpoint with a relative address, and finds the WSDL that its class was made from", async () => {
      await deploy(
        '<cxf:cxfEndpoint id="orders" address="/orders" serviceClass="com.acme.shop.Orders" endpointName="shop:Port12" serviceName="shop:OrderService"/>',
        '<route><from ref="orders"/><setBody><constant>fine</constant></setBody></route>',
      );
      const reply = await callSoap(`http://127.0.0.1:${port}/cxf/orders`, envelope(PLACE, "", SOAP12), {
        type: 'application/soap+xml; action="urn:place"',
      });
      expect([reply.version, reply.payload]).to.eql([SOAP12, canonical(receipt("fine"))]);
      expect(await box.exec("cxf:list-endpoints")).to.match(/Port12.*Started.*\/cxf\/orders/);
    });

    it("publishes the WSDL and its imports under the address that was called, and no other file", async () => {
      await serve(WSDL, toXml("mock:seen"));
      const { text } = await call(`${url}?wsdl`);
      expect(text).to.contain(`location="${url}"`).and.contain(`schemaLocation="${url}?xsd=order.xsd"`);
      expect((await call(`${url}?xsd=order.xsd`)).text).to.contain("customer-name");
      expect((await call(`${url}?xsd=../OSGI-INF/blueprint/context.xml`)).status).to.equal(404);
    });

    it("answers a one-way call with 202 only once its work is done", async () => {
      await serve(
        WSDL,
        '<filter><simple>${body[0]} == 8</simple><throwException exceptionType="java.io.IOException" message="secret"/></filter>',
      );
      expect(await callSoap(url, envelope(CANCEL))).to.include({ status: 202, text: "" });
      const failed = await callSoap(url, envelope(CANCEL.replace(7, 8)));
      expect(failed.fault.reason).to.match(/^Internal Server Error \(exchange /);
    });

    it("tells a caller what is wrong with its request, and runs no route", async () => {
      await serve(`${WSDL}&schemaValidationEnabled=true`, toXml("mock:seen"));
      const cases = [
        [envelope(PLACE).slice(0, -3), {}, "Client", /not well-formed/],
        ["", {}, "Client", /empty/],
        [PLACE, {}, "Client", /no SOAP envelope/],
        [`<!DOCTYPE a [<!ENTITY b "c">]>${envelope(PLACE)}`, {}, "Client", /DOCTYPE/],
        [envelope("<other/>"), {}, "Client", /other was not recognized/],
        [envelope(PLACE), { action: "urn:cancel" }, "Client", /urn:cancel does not match/],
        [envelope(PLACE.replace("<count>2", "<count>0")), {}, "Client", /count.*minInclusive/],
        [envelope(PLACE, '<key xmlns="urn:x" s:mustUnderstand="1"/>'), {}, "MustUnderstand", /urn:x/],
        [envelope(PLACE, "", SOAP12), {}, "VersionMismatch", /SOAP 1.1 only/],
      ];
      for (const [text, options, code, reason] of cases) {
        const reply = await callSoap(url, text, options);
        expect([reply.status, reply.fault?.code], text).to.eql([500, code]);
        expect(reply.fault.reason).to.match(reason);
      }
      expect(box.mock("seen").received).to.eql([]);
    });

    it("names the place of a value that its type cannot hold, and of an element that it does not have", async () => {
      await serve(WSDL, toXml("mock:seen"));
      const reasonOf = async (from, to) => (await callSoap(url, envelope(PLACE.replace(from, to)))).fault.reason;
      expect(await reasonOf("<count>2", "<count>two")).to.equal(
        '/place/order/line/count holds "two", which is no int.',
      );
      expect(await reasonOf("<urgent>", "<rush/><urgent>")).to.contain("/place/rush is the unexpected element");
      expect(await reasonOf("<urgent>", "<urgent>0</urgent><urgent>")).to.contain("/place/urgent[2] is repeated");
    });

    it("sends declared faults and those that a route throws, and keeps a reply that is no XML from the caller", async () => {
      const files = {
        "Clerk.ts": `import { SoapFault } from "caravanserai/soap";
        class SoldOut extends Error { faultInfo = { sku: "<tea>" }; }
        export class Clerk { take(payload) {
          if (payload.includes("urgent")) throw new SoldOut("Sold out");
          if (payload.includes("<cancel")) throw new SoapFault("Too late", { faultCode: "Client", detail: "<when>now</when>" });
          return "</soap:Body>";
        } }`,
      };
      await serve(`${WSDL}&dataFormat=PAYLOAD`, '<bean beanType="Clerk"/>', files);
      const detail = canonical(`<shortage xmlns="${SHOP}"><sku>&lt;tea></sku></shortage>`);
      expect((await callSoap(url, envelope(PLACE))).fault).to.eql({ code: "Server", reason: "Sold out", detail });
      expect((await callSoap(url, envelope(CANCEL))).fault).to.eql({
        code: "Client",
        reason: "Too late",
        detail: "<when>now</>",
      });
      const { code, reason } = (await callSoap(url, envelope(ORDER))).fault;
      expect(`${code} ${reason}`).to.match(/^Server Internal Server Error/);
    });

    it("reads MTOM, another charset, and WS-Addressing", async () => {
      await serve(WSDL, toXml("mock:seen"));
      const included = ORDER.replace(
        "</order>",
        '<scan><Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:a%40b"/></scan></order>',
      );
      const parts = `--cut\r\nContent-ID: <root>\r\nContent-Type: application/xop+xml; charset=ISO-8859-1\r\n\r\n${envelope(included)}\r\n--cut\r\nContent-ID: <a@b>\r\n\r\n\xff\x00\r\n--cut--`;
      await post(url, 'multipart/related; boundary=cut; start="<root>"', Buffer.from(parts, "latin1"));
      expect(box.mock("seen").received[0].body[0]).to.deep.include({
        customerName: "Zoë & Co",
        scan: Buffer.from([255, 0]),
      });
      const block = (name, content) =>
        `<${name} xmlns="http://www.w3.org/2005/08/addressing" s:mustUnderstand="1">${content}</${name}>`;
      const reply = await callSoap(url, envelope(ORDER, block("Action", "urn:echo") + block("MessageID", "m1")));
      expect(reply.blocks.join()).to.contain("/Orders/echoResponse</>").and.contain("RelatesTo>m1</>");
      const elsewhere = await callSoap(url, envelope(ORDER, block("ReplyTo", `<Address>${backEnd.url}</Address>`)));
      expect(elsewhere.fault.code).to.equal("OnlyAnonymousAddressSupported");
    });

    it("serves a jaxws:endpoint from its class, with the WSDL that the class declares", async () => {
      await deploy(
        `<jaxws:endpoint id="stock" implementor="shop.Stock" address="${url}"><jaxws:properties><entry key="schema-validation-enabled" value="true"/></jaxws:properties></jaxws:endpoint>`,
        "",
        SHOP_CLASSES,
      );
      const reserve = (count) =>
        callSoap(
          url,
          envelope(
            `<t:reserve xmlns:t="http://shop/"><item id="7"><name>Tea</name><tags><tag>green</tag></tags></item><count>${count}</count></t:reserve>`,
          ),
        );
      expect((await reserve(2)).payload).to.equal(
        "<{http://shop/}reserveResponse><return id=7><name>Tea x2</><tags><tag>green</></></></>",
      );
      expect((await reserve(10)).fault).to.eql({
        code: "Server",
        reason: "Too many",
        detail: "<{http://shop/}SoldOut><missing>3</></>",
      });
      expect((await callSoap(url, envelope('<names xmlns="http://shop/"/>'))).payload).to.contain(
        "<return>tea</><return>rice</>",
      );
      expect((await call(`${url}?wsdl`)).text).to.contain('<wsdl:service name="StockService">');
    });

    it("gives PAYLOAD the body's element with its prefixes, however the envelope is written", async () => {
      await serve("dataFormat=PAYLOAD", toXml("mock:seen"));
      const inner = '<p:a b="1 > 0" xmlns:q="urn:q"><s:Body/><c>&lt;</c></p:a>';
      const plain = envelope(inner).replace("<s:Body>", '<s:Body xmlns:p="urn:p" xmlns:q="urn:other" xmlns="urn:d">');
      const texts = [
        plain,
        `<?xml version="1.0"?>\r\n${plain.replace(inner, `\n ${inner}\n`).replace("</s:Envelope>", "\n</s:Envelope >\n")}`,
        plain.replace("<s:Body ", "<s:Header><h><s:Body></s:Body></h><i/></s:Header>$&"),
        plain.replace("<s:Body ", "<s:Header/>$&"),
        `<!-- <s:Envelope> -->${plain}`,
        `<?note <s:Envelope ?>${plain}`,
        `${plain}<!-- <end> -->`,
        plain.replace("&lt;", "<![CDATA[<]]>"),
        plain.replace("</s:Envelope>", "<after/>$&"),
        plain.replace("</p:a>", "$&stray"),
      ];
      for (const text of texts) await callSoap(url, text);
      const expected = canonical(
        inner.replace(" b=", ' xmlns:p="urn:p" xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns="urn:d"$&'),
      );
      expect(box.mock("seen").received.map(({ body }) => canonical(body))).to.eql(texts.map(() => expected));
    });

    it("loses no call to a redeploy", async () => {
      await serve(WSDL, bodyXml("one"));
      const clients = busyClients(4, url, { body: envelope(PLACE) });
      await until(() => Object.keys(clients.outcomes).length > 0);
      await serve(WSDL, bodyXml("two"));
      await until(() => Object.keys(clients.outcomes).length > 1);
      expect(Object.keys(await clients.stop()).map((outcome) => outcome.replace(/ .*>(one|two)<.*/, " $1"))).to.eql([
        "200 one",
        "200 two",
      ]);
    });
  });

  describe("with a UsernameToken", () => {
    const guarded = (settings, properties = "") =>
      `<cxf:cxfEndpoint id="orders" address="${url}" wsdlURL="wsdl/orders.wsdl"><cxf:inInterceptors>
        <bean class="org.apache.cxf.ws.security.wss4j.WSS4JInInterceptor"><argument><map>${settings}</map></argument></bean>
        <bean class="org.apache.cxf.interceptor.LoggingInInterceptor"/>
      </cxf:inInterceptors><cxf:properties>${properties}</cxf:properties></cxf:cxfEndpoint>`;
    const ACTION = '<entry key="action" value="UsernameToken"/>';
    const route = routeXml("cxf:bean:orders", bodyXml("${header.CamelAuthentication}"));
    const outcomeOf = async (header) => {
      const reply = await callSoap(url, envelope(PLACE, header));
      return reply.fault?.code ?? /receipt>(\w+)/.exec(reply.payload)[1];
    };

    it("admits text and a fresh digest by a callback, and logs no password", async () => {
      const files = {
        "Passwords.ts":
          'export class Passwords { handle([one]) { if (one.identifier === "ann") one.password = "sesame"; } }',
      };
      await deploy(guarded(`${ACTION}<entry key="passwordCallbackClass" value="com.acme.Passwords"/>`), route, files);
      const digest = (created, nonce) => {
        const hash = createHash("sha1").update(`${nonce}${created}sesame`).digest("base64");
        return token(
          "ann",
          `<Password Type="x#PasswordDigest">${hash}</Password>`,
          `<Nonce>${btoa(nonce)}</Nonce><Created xmlns="${WSU}">${created}</Created>`,
        );
      };
      const fresh = digest(new Date().toISOString(), "one");
      const attempts = [
        [token("ann", "<Password>sesame</Password>"), "ann"],
        [fresh, "ann"],
        [fresh, "FailedAuthentication"],
        [digest(new Date(Date.now() - 600_000).toISOString(), "two"), "MessageExpired"],
        [token("ann", "<Password>wrong</Password>"), "FailedAuthentication"],
        [token("bob", "<Password/>"), "FailedAuthentication"],
        [token("ann", ""), "InvalidSecurity"],
        ["", "InvalidSecurity"],
      ];
      for (const [header, expected] of attempts) expect(await outcomeOf(header), header).to.equal(expected);
      expect(await box.exec("log:display"))
        .to.contain("<Username>ann</Username><Password>")
        .and.not.contain("sesame");
    });

    it("holds a token and a timestamp to the lifetimes that WSS4J is given", async () => {
      const lifetimes = '<entry key="utTimeToLive" value="60"/><entry key="timeToLive" value="900"/>';
      const login = '<entry key="wssUsername" value="ann"/><entry key="wssPassword" value="sesame"/>';
      await deploy(guarded(ACTION + lifetimes, login), route);
      const created = (seconds) =>
        `<Created xmlns="${WSU}">${new Date(Date.now() - seconds * 1000).toISOString()}</Created>`;
      const aged = (tokenAge, timestampAge) =>
        token("ann", "<Password>sesame</Password>", created(tokenAge)).replace(
          "<UsernameToken",
          `<Timestamp xmlns="${WSU}">${created(timestampAge)}</Timestamp>$&`,
        );
      expect(await outcomeOf(aged(0, 600))).to.equal("ann");
      expect(await outcomeOf(aged(120, 0))).to.equal("MessageExpired");
      expect(await outcomeOf(aged(0, 1000))).to.equal("MessageExpired");
    });

    it("checks it against the container's accounts", async () => {
      const validator =
        '<entry key="ws-security.ut.validator"><bean class="org.apache.wss4j.dom.validate.JAASUsernameTokenValidator"/></entry>';
      await deploy(guarded(ACTION, validator), route);
      await box.exec("jaas:user-add ann open-sesame");
      expect(await outcomeOf(token("ann", "<Password>open-sesame</Password>"))).to.equal("ann");
      expect(await outcomeOf(token("ann", "<Password>wrong</Password>"))).to.equal("FailedAuthentication");
    });

    it("refuses to run with security that it would not enforce", async () => {
      expect(await refusalOf(guarded('<entry key="action" value="Timestamp Signature"/>'), route)).to.contain(
        "Signature is not supported",
      );
      const unchecked = guarded(ACTION, '<entry key="ws-security.validate.token" value="false"/>');
      expect(await refusalOf(unchecked, route)).to.contain("nothing validates");
      expect(await refusalOf(guarded(ACTION), route)).to.contain("nothing to check it against");
      const policy = (assertion) =>
        ORDERS_WSDL.replace(
          "<soap:binding",
          `<Policy xmlns="http://www.w3.org/ns/ws-policy"><${assertion}/></Policy>$&`,
        );
      const withPolicy = (assertion) => [
        "",
        routeXml(`cxf:${url}?${WSDL}`, bodyXml("")),
        { "wsdl/orders.wsdl": policy(assertion) },
      ];
      expect(await refusalOf(...withPolicy("AsymmetricBinding"))).to.contain("AsymmetricBinding is not supported");
      expect(await refusalOf(...withPolicy("UsernameToken"))).to.contain("nothing to check it against");
    });

    it("follows a policy on the port type or by name, and refuses one that it cannot find", async () => {
      const named = '<Policy xmlns="urn:policy" Name="urn:guard"><UsernameToken/></Policy>';
      const referring = (uri, place) => [
        "",
        routeXml(`cxf:${url}?${WSDL}`, bodyXml("")),
        {
          "wsdl/orders.wsdl": ORDERS_WSDL.replace(place, `<PolicyReference URI="${uri}"/>$&`).replace(
            "<types>",
            `${named}$&`,
          ),
        },
      ];
      for (const place of ["<soap:binding", '<operation name="place">', '<port name="Port11"'])
        expect(await refusalOf(...referring("urn:guard", place))).to.contain("nothing to check it against");
      expect(await refusalOf(...referring("classpath:policy.xml", "<soap:binding"))).to.contain("stands elsewhere");
      expect(await refusalOf(guarded('<entry key="Action" value="UsernameToken"/>'), route)).to.contain('no "action"');
    });

    it("holds RAW to the policy's token where accounts are to check it", async () => {
      const wsdl = ORDERS_WSDL.replace("<soap:binding", '<Policy xmlns="urn:policy"><UsernameToken/></Policy>$&');
      const bean = guarded(ACTION, '<entry key="dataFormat" value="RAW"/>').replace(
        /<bean class="[\w.]+WSS4JIn.*?<\/bean>/,
        '<bean class="org.apache.cxf.interceptor.security.JAASLoginInterceptor"/>',
      );
      await deploy(bean, route, { "wsdl/orders.wsdl": wsdl });
      expect(await outcomeOf("")).to.equal("InvalidSecurity");
    });

    it("guards RAW too, and is sent by a client", async () => {
      const login = "wssUsername=ann&wssPassword=sesame";
      await deploy(
        "",
        routeXml(`cxf:${url}?dataFormat=RAW&${login}`, constant(envelope(receipt("fine")))) +
          routeXml(
            "direct:in",
            toXml(`cxf:${url}?${WSDL}&defaultOperationName=place&${login}&wssPasswordType=PasswordDigest`),
          ),
      );
      expect(await outcomeOf("")).to.equal("InvalidSecurity");
      expect((await box.request("direct:in", { body: { customerName: "Ann" } })).body).to.eql(["fine"]);
    });
  });

  describe("as a client", () => {
    it("writes the parameters, by position or by name, and reads the result", async () => {
      backEnd.answer = () => xmlReply(envelope(receipt("r1")));
      await client(WSDL);
      const order = {
        id: 9007199254740993n,
        customerName: "Zoë & Co",
        line: { sku: "tea", count: "2", price: "12.50" },
        due: "2026-03-04+02:00",
      };
      for (const body of [[order, true], { order, urgent: true }])
        expect((await box.request("direct:in", { body, headers: { operationName: "place" } })).body).to.eql(["r1"]);
      for (const { text, headers } of backEnd.requests) {
        expect(canonical(text)).to.equal(canonical(envelope(PLACE)));
        expect(headers).to.include({ soapaction: '"urn:place"' }).and.not.have.property("operationname");
      }
    });

    it("sends nothing that does not fit, and says why", async () => {
      await client(WSDL);
      const failureOf = async (body, operationName) => {
        const { message, hint } = await rejection(box.request("direct:in", { body, headers: { operationName } }));
        return `${message} ${hint}`;
      };
      expect(await failureOf({ customerNam: "Ann" }, "echo")).to.contain(
        'order has no "customerNam". Did you mean "customerName"?',
      );
      expect(await failureOf({ line: [{ count: 1.5 }] }, "echo")).to.contain(
        'order.line.count is "1.5", which is no int',
      );
      expect(await failureOf({}, "plase")).to.contain('Did you mean "place"?');
      expect(await failureOf({}, undefined)).to.contain("place, echo, cancel");
      expect(backEnd.requests).to.eql([]);
    });

    it("fails with the fault's class and detail, and leaves the message as it was", async () => {
      backEnd.answer = () => xmlReply(fault("Sold out", `<shortage xmlns="${SHOP}"><sku>tea</sku></shortage>`), 500);
      const caught = bodyXml("${exception.message} ${exception.faultInfo.sku} ${exception.faultCode} ${body}");
      await deploy(
        "",
        routeXml(
          "direct:in",
          `<doTry>${toXml(`cxf:${backEnd.url}?${WSDL}&dataFormat=PAYLOAD`)}<doCatch><exception>com.acme.shop.SoldOut</exception>${caught}</doCatch></doTry>`,
        ),
      );
      expect((await box.request("direct:in", { body: PLACE })).body).to.equal(
        `Sold out tea {http://schemas.xmlsoap.org/soap/envelope/}Server ${PLACE}`,
      );
    });

    it("is a proxy between the versions, for faults, headers and outages", async () => {
      const payload = `${WSDL}&dataFormat=PAYLOAD`;
      await deploy("", routeXml(`cxf:${url}?${payload}&portName=Port12`, toXml(`cxf:${backEnd.url}?${payload}`)));
      const send = () =>
        callSoap(url, envelope(PLACE, '<tenant xmlns="urn:x">a</tenant>', SOAP12), { type: "application/soap+xml" });
      backEnd.answer = () => xmlReply(envelope(receipt("r1"), '<cost xmlns="urn:x">2</cost>'));
      expect(await send()).to.deep.include({
        version: SOAP12,
        payload: canonical(receipt("r1")),
        blocks: ["<{urn:x}cost>2</>"],
      });
      expect(canonical(backEnd.requests[0].text)).to.equal(
        canonical(envelope(PLACE, '<tenant xmlns="urn:x">a</tenant>')),
      );
      backEnd.answer = () => xmlReply(fault("No", "<why>shut</why>"), 500);
      expect((await send()).fault).to.eql({ code: "Receiver", reason: "No", detail: "<why>shut</>" });
      backEnd.answer = () => ({ status: 200, body: "<html>Log in" });
      expect((await send()).fault.code).to.equal("Receiver");
      backEnd.answer = () => ({ status: 503, headers: { "Retry-After": "7" } });
      const { status, headers } = await send();
      expect([status, headers["retry-after"]]).to.eql([503, "7"]);
    });

    it("lets no HTTP caller choose the operation", async () => {
      backEnd.answer = () => xmlReply(envelope(ORDER));
      await deploy(
        "",
        routeXml(
          `jetty:${url}`,
          "<unmarshal><json/></unmarshal>" +
            toXml(`cxf:${backEnd.url}?${WSDL}&defaultOperationName=echo`) +
            bodyXml("sent"),
        ),
      );
      await post(`${url}?operationName=cancel`, "application/json", '{"customerName":"Ann"}', {
        operationName: "cancel",
        SOAPAction: "urn:cancel",
      });
      expect(backEnd.requests[0].headers.soapaction).to.equal('"urn:echo"');
    });

    it("fetches a remote WSDL with the first message, and again after a failure", async () => {
      await deploy(
        "",
        routeXml(`cxf:${url}?${WSDL}`, bodyXml("fine"), "server").replace("<route", '<route autoStartup="false"') +
          routeXml("direct:in", headerXml("operationName", "place") + toXml(`cxf:?wsdlURL=RAW(${url}?wsdl)`)),
      );
      await rejection(box.request("direct:in", { body: {} }));
      await box.exec("camel:route-start server");
      expect((await box.request("direct:in", { body: {} })).body).to.eql(["fine"]);
    });

    it("takes its login, time-out and interceptors from a conduit and the bus", async () => {
      const beans = `<core:bus><core:outInterceptors><bean class="Stamp"/></core:outInterceptors></core:bus>
        <http:conduit name="{${SHOP}}Port11.http-conduit"><http:client ReceiveTimeout="150" AllowChunking="false"/>
          <http:authorization><sec:UserName>ann</sec:UserName><sec:Password>pw</sec:Password></http:authorization></http:conduit>
        <http:conduit name="https://elsewhere.*"><http:client BrowserType="other"/></http:conduit>`;
      await client(`${WSDL}&dataFormat=PAYLOAD`, beans, {
        "Stamp.ts": 'export class Stamp { handleMessage(x) { x.headers.set("X-Stamp", "yes"); } }',
      });
      backEnd.answer = () => new Promise(() => undefined);
      expect((await rejection(box.request("direct:in", { body: ORDER }))).name).to.equal("SocketTimeoutException");
      expect(backEnd.requests[0].headers).to.include({ authorization: `Basic ${btoa("ann:pw")}`, "x-stamp": "yes" });
      expect(backEnd.requests[0].headers["user-agent"]).not.to.equal("other");
    });

    it("logs in with OAuth2", async () => {
      const grant = {
        headers: { "Content-Type": "application/json" },
        body: '{"access_token":"t1","token_type":"Bearer"}',
      };
      backEnd.answer = (request) => (request.url === "/token" ? grant : xmlReply(envelope(ORDER)));
      await client(`dataFormat=PAYLOAD&oauth2TokenEndpoint=${backEnd.url}/token&oauth2ClientId=a&oauth2ClientSecret=b`);
      await box.request("direct:in", { body: ORDER });
      expect(backEnd.requests.at(-1).headers.authorization).to.equal("Bearer t1");
    });

    it("speaks TLS by an engine's and a conduit's stores", async () => {
      const certificate = makeCertificate();
      const folder = temporaryFolder({ "server.p12": keyStoreOf(certificate, "pw"), "trust.pem": certificate.cert });
      const secure = await freePort();
      const beans = `<httpj:engine-factory><httpj:engine port="1"/><httpj:engine port="${secure}"><httpj:tlsServerParameters>
          <sec:keyManagers keyPassword="pw"><sec:keyStore type="PKCS12" password="pw" file="${folder}/server.p12"/></sec:keyManagers>
        </httpj:tlsServerParameters></httpj:engine></httpj:engine-factory>
        <http:conduit name="*.http-conduit"><http:tlsClientParameters><sec:trustManagers><sec:certStore file="${folder}/trust.pem"/></sec:trustManagers></http:tlsClientParameters></http:conduit>`;
      const uri = `cxf:https://localhost:${secure}/a?dataFormat=PAYLOAD`;
      await deploy(beans, routeXml(uri, constant("<b/>")) + routeXml("direct:in", toXml(uri)));
      expect(canonical((await box.request("direct:in", { body: "<a/>" })).body)).to.equal("<b></>");
    });
  });

  describe("with settings of CXF's that do not act", () => {
    const route = routeXml("cxf:bean:a", bodyXml(""));
    const endpoint = (features = "", address = url) =>
      `<cxf:cxfEndpoint id="a" address="${address}" wsdlURL="wsdl/orders.wsdl"><cxf:features>${features}</cxf:features></cxf:cxfEndpoint>`;
    const logging = (name) =>
      `<bean class="org.apache.cxf.ext.logging.LoggingFeature"><property name="${name}" value="true"/></bean>`;
    const engine = (tls, attributes = "") =>
      `<httpj:engine-factory><httpj:engine port="${port}" ${attributes}><httpj:tlsServerParameters>${tls}</httpj:tlsServerParameters></httpj:engine></httpj:engine-factory>`;

    it("refuses those that would keep someone out, or something secret", async () => {
      expect(await refusalOf(endpoint(logging("sensitiveElementNames")), route)).to.contain("sensitiveElementNames");
      expect(await refusalOf(endpoint() + engine("<sec:certConstraints/>"), route)).to.contain("certConstraints");
      const demand = '<sec:clientAuthentication required="true"/>';
      expect(await refusalOf(endpoint() + engine(demand), route)).to.contain('without "trustManagers"');
    });

    it("warns of the others, and listens where the engine says", async () => {
      const wsdl = ORDERS_WSDL.replace("<soap:binding", '<Policy xmlns="urn:policy"><HttpsToken/></Policy>$&');
      const beans =
        endpoint(logging("prettyLogging"), url.replace("127.0.0.1", "127.0.0.2")) +
        engine("<sec:cipherSuites/>", 'host="127.0.0.1"');
      await deploy(beans, route, { "wsdl/orders.wsdl": wsdl });
      for (const text of ['"prettyLogging" of LoggingFeature has no', '"cipherSuites" has no', "demands HTTPS"])
        expect(await box.exec("log:display -l WARN")).to.contain(text);
      expect((await call(`${url}?wsdl`)).status).to.equal(200);
    });
  });

  it("refuses at deployment what cannot run, with the remedy", async () => {
    const refusal = (options, beans = "") => refusalOf(beans, routeXml(`cxf:${options}`, bodyXml("")));
    expect(await refusal(url)).to.contain("needs a contract");
    expect(await refusal(`${url}?${WSDL}&dataFormt=RAW`)).to.contain('Did you mean "dataFormat"?');
    expect(await refusal(`${url}?${WSDL}&portName=Other`)).to.contain("OrderService with the port Port11");
    expect(await refusal(`${url}?serviceClass=com.acme.Gone`)).to.contain("static soap");
    expect(await refusal("bean:order", '<cxf:cxfEndpoint id="orders"/>')).to.contain('Did you mean "orders"?');
    expect(
      await refusal("bean:a", '<cxf:cxfEndpoint id="a" address="jms:queue:a" wsdlURL="wsdl/orders.wsdl"/>'),
    ).to.contain("Only HTTP");
    const unknown =
      '<cxf:cxfEndpoint id="a"><cxf:features><bean class="org.apache.cxf.clustering.FailoverFeature"/></cxf:features></cxf:cxfEndpoint>';
    expect(await refusal("bean:a", unknown)).to.contain("FailoverFeature is not supported");
  });
});
