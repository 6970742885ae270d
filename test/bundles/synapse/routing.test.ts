import { expect } from "chai";
import { post } from "../../support/http.ts";
import { rejection } from "../../support/index.ts";
import { address, inSequence, ONE_WAY, proxy, SOAP12, textOf, useSynapse } from "../../support/synapse.ts";

describe("Synapse's conditionalRouter, local: addresses and wsdl endpoints", () => {
  const synapse = useSynapse();
  const LOCAL = address("local://localhost/services/Inner");

  it("takes each route whose condition holds, up to one that breaks", async () => {
    const route = (mark, condition, more = "") =>
      `<conditionalRoute ${more}><condition>${condition}</condition><target><sequence>
        <property name="seen" expression="concat($ctx:seen, '${mark}')"/></sequence></target></conditionalRoute>`;
    const routes = [
      route("a", '<equal type="header" source="X-Kind" value="RUSH"/>', 'breakRoute="false"'),
      route(
        "b",
        '<and><match type="url" source="path" regex="/services/P.*"/><equal type="param" source="q" value="1"/></and>',
      ),
      route(
        "c",
        '<or><not><match type="soap" source="//n" regex="\\d+"/></not><equal type="property" source="seen" value="a"/></or>',
      ),
    ].join("");
    const reply = `${textOf("$ctx:seen")}<respond/>`;
    const send = (query, body, headers) =>
      post(`${synapse.box.base}/services/P${query}`, "application/xml", body, headers);
    await synapse.mediate(`<conditionalRouter continueAfter="true">${routes}</conditionalRouter>${reply}`);
    const replies = [
      await send("?q=1", "<n>x</n>", { "x-kind": "rush" }),
      await send("", "<n>1</n>", { "x-kind": "rush" }),
      await send("?q=2", "<n>x</n>"),
    ];
    expect(replies.map(({ text }) => text)).to.eql(["ab", "ac", "c"]);
    await synapse.mediate(`<conditionalRouter>${routes}</conditionalRouter>${reply}`);
    expect((await send("", "<n>x</n>")).status).to.equal(202);
  });

  it("calls another proxy with headers and no properties, and takes its status", async () => {
    const inner = `${textOf("//n", "$trp:X-Kind", "$ctx:own", "$trp:Authorization")}<property name="HTTP_SC" value="404" scope="axis2"/><respond/>`;
    const mediate = (mediators) =>
      synapse.mediate(`<property name="own" value="kept"/>${mediators}`, proxy("Inner", inSequence(inner), "local"));
    const send = () => synapse.send("<n>1</n>", "application/xml", { "X-Kind": "rush", Authorization: "Bearer t" });
    await mediate(`<call>${LOCAL}</call>${textOf("$axis2:HTTP_SC", "$ctx:own", "$body/*")}<respond/>`);
    expect(await send()).to.include({ status: 404, text: "404|kept|1|rush||" });
    await mediate(`<send>${LOCAL}</send>`);
    expect(await send()).to.include({ status: 404, text: "1|rush||Bearer t" });
    await mediate(`${ONE_WAY}<send>${LOCAL}</send>`);
    expect((await send()).status).to.equal(500);
  });

  it("sends to a port of a WSDL in that port's version of SOAP", async () => {
    const endpoint = (port) => `<endpoint><wsdl service="Shop" port="${port}">
      <definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><service name="Shop"><port name="Soap12">
        <address xmlns="http://schemas.xmlsoap.org/wsdl/soap12/" location="${synapse.backEnd.url}"/>
      </port></service></definitions></wsdl></endpoint>`;
    synapse.backEnd.answer = ({ text }) => ({
      body: String(text.includes(SOAP12)),
      headers: { "Content-Type": "text/plain" },
    });
    await synapse.mediate(`<send>${endpoint("Soap12")}</send>`);
    expect((await synapse.send("<n>1</n>")).text).to.equal("true");
    expect((await rejection(synapse.mediate(`<send>${endpoint("Soap11")}</send>`))).message).to.contain(
      'has no port "Soap11"',
    );
  });
});
