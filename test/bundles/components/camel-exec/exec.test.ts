import { fileBody } from "caravanserai/values";
import { expect } from "chai";
import { escapeXml, to, useFlows } from "../../../support/flows.ts";
import { startBackEnd } from "../../../support/http.ts";
import { rejection, until } from "../../../support/index.ts";

const AS_TEXT = '<convertBodyTo type="String"/>';
const SHOW_ARGUMENTS = "console.log(JSON.stringify(process.argv.slice(2)))";
const node = (args, options = "") => `exec:${process.execPath}?args=${args}${options}`;

describe("exec:", () => {
  const flows = useFlows();
  const failureOf = async (uri, body) => (await rejection((await flows.through(to(uri)))(body))).message;

  it("pipes the body through a program, whether or not that reads it, at any size", async () => {
    const large = Buffer.alloc(12 << 20, "é\0");
    const reply = await (await flows.through(`${to("exec:cat")}<convertBodyTo type="byte[]"/>`))(large);
    expect([large.equals(reply.body), reply.headers.CamelExecExitValue]).to.eql([true, 0]);
    expect((await (await flows.through(to("exec:echo?args=$HOME *") + AS_TEXT))(large)).body).to.equal("$HOME *\n");
  });

  it("keeps a message's value within its argument, and lets no message choose the program", async () => {
    flows.write({ "show.js": SHOW_ARGUMENTS });
    const send = await flows.through(`<toD uri="${escapeXml(node('show.js ${body} "in ${body}" last'))}"/>${AS_TEXT}`);
    for (const value of [`a "b' \n c&timeout=1`, ""])
      expect(JSON.parse((await send(value)).body)).to.eql([value, `in ${value}`, "last"]);
    for (const step of ['<toD uri="exec:${body}"/>', "<recipientList><simple>exec:${body}</simple></recipientList>"])
      expect((await rejection((await flows.through(step))("true"))).message).to.contain("may not choose the program");
  });

  it("takes a list of arguments from a header only when it is allowed to", async () => {
    flows.write({ "show.js": SHOW_ARGUMENTS });
    const headers = { CamelExecCommandArgs: ["show.js", "a b", 7] };
    const allowed = await (await flows.through(to(node("", "&allowControlHeaders=true")) + AS_TEXT))("", headers);
    expect([allowed.body, allowed.headers.CamelExecCommandArgs]).to.eql(['["a b","7"]\n', undefined]);
    expect((await rejection((await flows.through(to(node(""))))("", headers))).message).to.contain(
      "allowControlHeaders=true",
    );
  });

  it("warns at deployment of a route that sets such a header in vain", async () => {
    const setting = '<setHeader name="CamelExecCommandArgs"><constant>-n</constant></setHeader>';
    const warning = "neither sets nor obeys the header CamelExecCommandArgs";
    await flows.through(setting + to("exec:cat?allowControlHeaders=true"));
    expect(await flows.box.exec("log:display -l WARN")).to.not.contain(warning);
    await flows.through(setting + to("exec:cat"));
    expect(await flows.box.exec("log:display -l WARN")).to.contain(warning);
  });

  it("fails with the cause: an exit value, too much output, an old outFile, a missing program", async () => {
    flows.write({ "old.txt": "of an earlier run" });
    expect(await failureOf('exec:sh?args=RAW(-c "echo no good >&2; exit 3")')).to.contain(
      "sh has ended with 3: no good",
    );
    expect(await failureOf("exec:yes?maxOutputSize=1mb")).to.contain("more than maxOutputSize");
    expect(await failureOf("exec:true?outFile=old.txt")).to.contain("has not written its outFile");
    expect(await failureOf("exec:no-such-program")).to.contain("cannot be started: it is not there");
  });

  it("leaves no body open when the program cannot be started", async () => {
    const opened = [];
    const body = fileBody(process.execPath);
    const stream = body.stream.bind(body);
    body.stream = () => opened[opened.push(stream()) - 1];
    expect(await failureOf("exec:no-such-program", body)).to.contain("cannot be started");
    expect(opened.map(({ destroyed }) => destroyed)).to.eql([true]);
  });

  it("ends a program at its timeout, with what that has started", async () => {
    const backEnd = await startBackEnd({ answer: () => new Promise(() => undefined) });
    flows.write({ "start.sh": `"${process.execPath}" -e 'http.get("${backEnd.url}")' & wait` });
    const failing = failureOf("exec:sh?args=start.sh&timeout=10m");
    await until(() => backEnd.requests.length === 1);
    await flows.box.clock.advance("10m");
    expect(await failing).to.contain("has not ended within 600000 ms");
    await until(() => backEnd.requests[0].socket.destroyed);
    await backEnd.stop();
  });
});
