// HL7 from a socket and from files. test/interop compares the format, paths and acknowledgements with Camel.
import { once } from "node:events";
import { connect } from "node:net";
import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";
import { bean, blueprint, context } from "../../engine/camel-xml/files.ts";

const PACKAGE = "org.apache.camel.component.hl7";
const admission = (id, name = "Zoë", version = "2.5||||||8859/1") =>
  `MSH|^~\\&|LAB|N|HIS|S|20260304||ADT^A01|${id}|P|${version}\rPID|1||7||${name}||\r`;
const framed = (text) => Buffer.from(`\v${text}\x1c\r`, "latin1");
const READ = '<unmarshal><hl7 validate="false"/></unmarshal>';

describe("HL7", () => {
  const flows = useFlows();

  it("takes the format as a bean, with its validate", async () => {
    const badTime = admission(1).replace("20260304", "4 March");
    const steps = '<unmarshal><custom ref="hl7"/></unmarshal><setBody><hl7terser>PID-5</hl7terser></setBody>';
    const ask = async (validate, body) => {
      const format = bean("hl7", `${PACKAGE}.HL7DataFormat`, { validate });
      await flows.box.deploy("format.xml", blueprint(format + context(route("direct:in", steps))));
      return (await flows.box.request("direct:in", { body })).body;
    };
    expect(await ask(false, badTime)).to.equal("Zoë");
    expect((await rejection(ask(true, badTime))).message).to.include("MSH-7");
  });

  it("acknowledges MLLP's frames however they are cut, in the charset that each names", async () => {
    const port = await freePort();
    const beans = `<bean id="in" class="${PACKAGE}.HL7MLLPNettyDecoderFactory"/>
      <bean id="out" class="${PACKAGE}.HL7MLLPNettyEncoderFactory"/><bean id="ack" class="${PACKAGE}.HL7" factory-method="ack"/>`;
    const ack = "<transform><ref>ack</ref></transform>";
    const steps = `<onException><exception>ca.uhn.hl7v2.HL7Exception</exception><handled><constant>true</constant></handled>${ack}</onException>
      ${READ}<setHeader name="who"><hl7terser>PID-5</hl7terser></setHeader>${to("mock:seen")}${ack}`;
    const source = `netty:tcp://127.0.0.1:${port}?decoders=#in&encoders=#out`;
    await flows.box.deploy("hl7.xml", blueprint(beans + context(route(source, steps))));
    const socket = connect(port, "127.0.0.1");
    let replies = "";
    socket.on("data", (chunk) => {
      replies += chunk;
    });
    await once(socket, "connect");
    try {
      const bytes = Buffer.concat([framed(admission(1)), Buffer.from("\n"), framed(admission(2, "Bo", "7"))]);
      socket.write(bytes.subarray(0, -1));
      await until(() => replies.endsWith("\x1c\r"), "the first answer");
      socket.write(bytes.subarray(-1));
      await until(() => replies.split("\x1c\r").length === 3, "both answers");
    } finally {
      socket.destroy();
    }
    const [accepted, refused] = replies.split("\x1c\r");
    expect(accepted).to.match(
      /^\vMSH\|\^~\\&\|HIS\|S\|LAB\|N\|\d{14}\.\d{3}[+-]\d{4}\|\|ACK\^A01\^ACK\|\w{20}\|P\|2\.5\rMSA\|AA\|1\r$/,
    );
    expect(refused).to.contain("\rMSA|AE|2\rERR|||203^Unsupported version id^HL70357");
    expect(flows.box.mock("seen").received.map(({ headers }) => headers.who)).to.eql(["Zoë"]);
  });

  it("reads a file with any line end or a byte order mark, and changes only what a bean sets", async () => {
    await flows.box.deploy("notes", {
      "routes.xml": blueprint(context(route("direct:in", `${READ}<bean beanType="Notes"/><marshal><hl7/></marshal>`))),
      "Notes.ts": `import type { Hl7Message } from "caravanserai/camel-hl7";
        export class Notes { add(message: Hl7Message) { return message.set("NTE-3", "a|b\\\\X|\\\\\\rPID").set("PID-3(1)-2", 8); } }`,
    });
    const text = admission(1, "Zoë", "2.5");
    const expected = text.replace("|7||Zoë||", "|7~^8||Zoë") + "NTE|||a\\F\\b\\E\\X\\F\\\\E\\\\X000d\\PID\r";
    for (const saved of [text, text.replaceAll("\r", "\n"), `\uFEFF${text.replaceAll("\r", "\r\n")}\r\n`])
      expect(String((await flows.box.request("direct:in", { body: Buffer.from(saved) })).body)).to.equal(expected);
  });

  it("takes nothing that ends a saved file for part of the last value", async () => {
    const send = await flows.through(`${READ}<setBody><hl7terser>PID-5</hl7terser></setBody>`);
    const text = admission(1, "Bo", "2.5").replace(/\|*\r$/, "");
    const withLineFeeds = text.replaceAll("\r", "\n");
    for (const saved of [`${text}\n`, `${withLineFeeds}\r\n`, `${text}\r\n\x1a`, `\v${text}\r\x1c\r`])
      expect((await send(Buffer.from(saved))).body).to.equal("Bo");
  });

  it("says why a body is no message, and why a path cannot be followed", async () => {
    const send = await flows.through(READ);
    const causes = {
      "<ADT_A01/>": "XML encoding",
      [`FHS|^~\\&\r${admission(1)}`]: "a batch",
      [admission(1) + admission(2)]: "Segment 3 starts a second message",
      [`${admission(1)}wrapped text\r`]: "Segment 3 has no name",
      "MSH|^^": "five different delimiters",
    };
    for (const [body, cause] of Object.entries(causes)) expect((await rejection(send(body))).message).to.contain(cause);
    const grouped = flows.through("<setBody><hl7terser>/PATIENT_RESULT/PID-3</hl7terser></setBody>");
    expect((await rejection(grouped)).message).to.contain("is no path");
  });

  it("sends no message that would end its own frame", async () => {
    const port = await freePort();
    const uri = `mina:tcp://127.0.0.1:${port}?codec=#mllp`;
    const routes = route(uri, to("mock:seen")) + route("direct:in", to(uri));
    await flows.box.deploy("hl7.xml", blueprint(`<bean id="mllp" class="${PACKAGE}.HL7MLLPCodec"/>${context(routes)}`));
    const sending = flows.box.request("direct:in", { body: `${admission(1)}\x1c\r\v${admission(2)}` });
    expect((await rejection(sending)).message).to.contain("end an MLLP frame");
    expect(flows.bodies("seen")).to.eql([]);
  });
});
