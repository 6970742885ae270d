import { expect } from "chai";
import { cutPower, diskOptions } from "../../support/disk.ts";
import { post } from "../../support/http.ts";
import { freePort, temporaryFolder, until } from "../../support/index.ts";
import { launchSerai } from "../../support/serai.ts";
import { definitions, inSequence, proxy, startSynapse } from "../../support/synapse.ts";

const STORE = '<store messageStore="s"/>';
const WAYS = {
  respond: `${STORE}<respond/>`,
  "a bare send": `${STORE}<property name="RESPONSE" value="true"/><send/>`,
  "the end of a split": `<iterate expression="/*/*/a"><target><sequence>${STORE}</sequence></target></iterate>`,
};

describe("a Synapse proxy on a slow disk", function () {
  this.timeout(60_000);

  for (const [way, mediators] of Object.entries(WAYS)) {
    it(`answers by ${way} only when what it has stored would outlast a power cut`, async () => {
      const port = await freePort();
      const home = temporaryFolder({
        "etc/features.cfg": "featuresBoot = synapse",
        "etc/synapse.cfg": `port = ${port}`,
        "deploy/synapse.xml": definitions(proxy("P", inSequence(mediators)), '<messageStore name="s"/>'),
      });
      const NODE_OPTIONS = diskOptions({ flushMs: 100, powerCuts: true }).join(" ");
      const server = launchSerai(["server", "--home", home], { env: { NODE_OPTIONS } });
      try {
        await until(() => /Caravanserai .*ready/i.test(server.stdout), "the container to be ready", 50_000);
        expect((await post(`http://127.0.0.1:${port}/services/P`, "application/xml", "<a/>")).status).to.be.below(300);
      } finally {
        server.child.kill("SIGKILL");
        await server.finished;
      }
      cutPower(home);
      const box = await startSynapse({ home, port });
      const depth = box.queue("s")?.depth;
      await box.stop();
      expect(depth).to.equal(1);
    });
  }
});
