import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";

const control = (id, action) => to(`controlbus:route?routeId=${id}&action=${action}`);

describe("controlbus: and language:", () => {
  const flows = useFlows();

  it("lets a route stop itself after its message, and another start it again", async () => {
    flows.write({ "in/1.txt": "1", "in/2.txt": "2" });
    await flows.deploy(
      route(`file:in?${QUICK}&sortBy=file:name`, control("current", "stop") + to("mock:out"), 'id="one"'),
      route("direct:status", control("one", "status")),
      route("direct:start", control("one", "start")),
    );
    await until(() => flows.exists("in/.camel/1.txt"));
    expect((await flows.box.request("direct:status")).body).to.equal("Stopped");
    expect(flows.bodies("out")).to.have.length(1);
    await flows.box.request("direct:start");
    await flows.received("out", 2);
  });

  it("refuses a route that is not there, and a command from a message", async () => {
    const refusal = async (step) => (await rejection(flows.deploy(route("direct:in", step, 'id="orders"')))).message;
    expect(await refusal(control("order", "stop"))).to.contain('Did you mean "orders"');
    expect(await refusal(to("controlbus:language:simple"))).to.contain("never run");
  });

  it("evaluates a file as an expression, or gives its bytes", async () => {
    flows.write({ "reply.txt": "Dear ${body},\n{{greeting:hello}}\n", "logo.bin": Buffer.of(255, 0) });
    const bodyFrom = async (path) => (await (await flows.through(to(`language:${path}`)))("Ann")).body;
    expect(await bodyFrom("simple:resource:classpath:reply.txt")).to.equal("Dear Ann,\nhello\n");
    expect(await bodyFrom("constant:file:logo.bin?binary=true")).to.eql(Buffer.of(255, 0));
  });
});
