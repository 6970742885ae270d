// Camel's netty: and MINA's own codecs call our routes, which call them back. So each message crosses four times.
import { expect } from "chai";
import { route, to, useFlows } from "../../support/flows.ts";
import { freePort } from "../../support/index.ts";
import { askJava } from "./peer.ts";

const TEXTS = ["a", "Zoë €", "🐪", "x".repeat(100_000)];
const BEANS = `
  <bean id="frames" class="org.apache.camel.component.netty.ChannelHandlerFactories" factory-method="newLengthFieldBasedFrameDecoder">
    ${[1 << 20, 0, 3, -3, 3].map((value) => `<constructor-arg value="${value}"/>`).join("")}
  </bean>
  <bean id="length" class="io.netty.handler.codec.LengthFieldPrepender"><constructor-arg value="3"/><constructor-arg value="true"/></bean>
  <bean id="toText" class="io.netty.handler.codec.string.StringDecoder"/>
  <bean id="fromText" class="io.netty.handler.codec.string.StringEncoder"/>`;
const LINKS = [
  { scheme: "netty", options: "textline=true" },
  { scheme: "netty", options: "textline=true&delimiter=NULL", texts: ["a\r\nb"] },
  { scheme: "netty", options: "textline=true&encoding=windows-1252", texts: ["Zoë €"] },
  { scheme: "netty", options: "decoders=#frames,#toText&encoders=#length,#fromText" },
  {
    scheme: "netty",
    options: "decoders=#plainFrames,#toText&encoders=#plainLength,#fromText",
    ours: "lengthField=4&encoding=UTF-8",
  },
  { scheme: "mina", options: "lines", ours: "textline=true&textlineDelimiter=WINDOWS", texts: [...TEXTS, "a\nb"] },
  { scheme: "mina", options: "objects", ours: "", texts: [...TEXTS, "a\0b"] },
];

describe("TCP, with Camel's netty: and MINA at the other end", () => {
  const flows = useFlows();

  it("carries each text there and back", async () => {
    const links = [];
    const routes = [];
    for (const { scheme, options, ours = options, texts = TEXTS } of LINKS) {
      const link = { scheme, options, texts, serves: await freePort(), calls: await freePort() };
      const uri = (port) => `${scheme}:tcp://127.0.0.1:${port}?${ours}`;
      links.push(link);
      routes.push(route(uri(link.calls), `<setBody><simple>(\${body})</simple></setBody>${to(uri(link.serves))}`));
    }
    const context = `<camelContext xmlns="http://camel.apache.org/schema/spring">${routes.join("")}</camelContext>`;
    await flows.box.deploy(
      "tcp.xml",
      `<beans xmlns="http://www.springframework.org/schema/beans">${BEANS}${context}</beans>`,
    );
    expect(await askJava("TcpPeer.java", links)).to.eql(links.map(({ texts }) => texts.map((text) => `[(${text})]`)));
  }).timeout(180_000);
});
