import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect } from "chai";
import { IdleConnections } from "../../../../bundles/platform/http-server/idle.ts";

describe("idle HTTP connections", () => {
  it("closes one that is unused, and not one that waits for its reply", async () => {
    const idle = new IdleConnections(26);
    const waiting = [];
    const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
      idle.used(request, response);
      if (request.url === "/slow") waiting.push(response);
      else response.end("quick");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const untilClosed = (path) => {
      const socket = connect(server.address().port, "127.0.0.1");
      socket.write(`GET ${path} HTTP/1.1\r\nHost: here\r\n\r\n`);
      return text(socket);
    };
    try {
      const slow = untilClosed("/slow");
      await once(server, "request");
      expect(await untilClosed("/quick")).to.match(/keep-alive.*quick$/s);
      waiting[0].end("late");
      expect(await slow).to.match(/late$/);
    } finally {
      idle.stop();
      server.close();
    }
  });
});
