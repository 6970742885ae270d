// The same routes and messages on real Camel and on us. A case that names a row of docs/camel-differences.md must differ; any other must agree.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { projectRoot, temporaryFolder, writeFiles } from "../../support/index.ts";
import { CASES, PROPERTIES } from "./cases/index.ts";
import { askCamel } from "./peer.ts";
import { comparable, forCamel, isolated, runHere, TOOLS } from "./running.ts";

const DIFFERENCES = readFileSync(join(projectRoot, "docs/camel-differences.md"), "utf8");
const chosen = new RegExp(process.env.CAMEL_CASES ?? "");
const cases = CASES.filter(({ id }) => chosen.test(id)).map(isolated);

/** Answers with what it was asked, under the status that the path starts with. */
async function echo(request, response) {
  const { authorization = "", "x-order": order = "" } = request.headers;
  const reply = [request.method, decodeURIComponent(request.url), authorization, order, await text(request)].join(
    " | ",
  );
  response.sendDate = false;
  response.writeHead(Number(/^\/(\d{3})/.exec(request.url)?.[1] ?? 200), {
    "Content-Type": "text/plain",
    "X-Echo": "yes",
  });
  response.end(reply);
}

describe("routes, with real Camel as the judge", function () {
  this.timeout(300_000);
  const folders = {};
  const zone = process.env.TZ;
  const backEnd = createServer(echo);
  let box, camels, ours;

  before(async () => {
    process.env.TZ = "UTC";
    await once(backEnd.listen(0, "127.0.0.1"), "listening");
    const properties = { ...PROPERTIES, backEnd: `127.0.0.1:${backEnd.address().port}` };
    for (const side of ["camel", "here"]) {
      folders[side] = temporaryFolder();
      for (const { files } of cases) writeFiles(folders[side], files);
    }
    box = await startContainer({ home: folders.here, features: ["camel-core"], config: { case: properties } });
    await box.deploy("tools.ts", TOOLS);
    [{ results: camels }, ours] = await Promise.all([
      askCamel({ properties, cases: cases.map(forCamel) }, folders.camel),
      runHere(box, cases),
    ]);
  });

  after(async () => {
    if (zone === undefined) delete process.env.TZ;
    else process.env.TZ = zone;
    await box?.stop();
    backEnd.closeAllConnections();
    backEnd.close();
  });

  for (const [index, one] of cases.entries()) {
    it(one.differs ? `${one.id} (differs: ${one.differs})` : one.id, () => {
      const camel = comparable(camels[index], one, folders.camel);
      const here = comparable(ours[index], one, folders.here);
      const account = JSON.stringify({
        route: one.routes ?? one.yaml,
        send: one.send,
        camel: camels[index],
        here: ours[index],
      });
      if (one.differs) {
        expect(DIFFERENCES).to.include(`\n| ${one.differs} |`);
        expect(here, account).to.not.eql(camel);
      } else {
        expect(here, account).to.eql(camel);
        // Two refusals agree too, so a case with a slip in it would prove nothing.
        if (one.fails !== undefined) expect(camel === "fails", account).to.equal(one.fails);
      }
    });
  }
});
