import { connect } from "node:net";
import { createInterface } from "node:readline";
import { expect } from "chai";
import { startBroker } from "../../../support/broker.ts";
import { until } from "../../../support/index.ts";

/** A line protocol: `USER PASSWORD` first, and then `QUEUE TEXT` for each message. */
const LINES = `
import { text, type Bound, type BundleContext } from "caravanserai";
import { Broker, createMessage, queue, type Connection } from "caravanserai/activemq-broker";
import { actingAs, Protocol, type Wire } from "caravanserai/broker-connectors";

export const needs = { broker: Broker } as const;

export function start(ctx: BundleContext, { broker }: Bound<typeof needs>) {
  function accept(wire: Wire) {
    let connection: Connection | undefined;
    async function signIn(user: string, password: string) {
      const identity = await wire.admit({ user, password });
      connection = broker.connect({ protocol: "lines", ...actingAs(identity, wire) });
    }
    return {
      read(buffer: Buffer, start: number) {
        const end = buffer.indexOf(10, start);
        if (end < 0) return start - buffer.length - 1;
        const [first, second] = buffer.toString("utf8", start, end).split(" ");
        if (connection) {
          const message = createMessage(queue(first), { kind: "text", data: second });
          connection.send(message, (error) => wire.write(\`\${error?.code ?? wire.options.answer}\\n\`));
        } else {
          wire.hold(signIn(first, second));
        }
        return end + 1;
      },
      closed: () => connection?.close(),
    };
  }
  const options = { answer: text({ default: "ok", doc: "What a stored message is answered with." }) };
  ctx.services.register(Protocol, { name: "Lines", schemes: { lines: "tcp" }, options, accept });
}`;

describe("a protocol of the user's own", () => {
  it("gets its scheme, its options, sign-in and rights through public interfaces alone", async () => {
    const box = await startBroker({
      features: ["broker-connectors"],
      connectors: { mine: "lines?answer=stored" },
      etc: { "users.cfg": "user.till.password = pw\nuser.till.write = sales\n" },
    });
    try {
      expect(await box.exec("activemq:connectors")).to.match(/idle.*registers the scheme lines/);
      await box.deploy("lines.ts", LINES);
      await box.connectors.idle();
      const socket = connect(box.ports.mine, "127.0.0.1");
      const answers = [];
      createInterface(socket).on("line", (line) => answers.push(line));
      socket.write("till pw\nsales tea\npayroll nothing\n");
      await until(() => answers.length === 2);
      expect(answers).to.eql(["stored", "ACCESS_DENIED"]);
      expect(await box.exec("activemq:browse sales")).to.include("body: tea");
      await box.undeploy("lines.ts");
      await until(() => socket.closed);
    } finally {
      await box.stop();
    }
  });
});
