import { expect } from "chai";
import { startContainer } from "caravanserai/testing";
import { freePort } from "../../support/index.ts";

const api = (name) => `<api xmlns="http://ws.apache.org/ns/synapse" name="${name}" context="/${name}">
  <resource methods="GET"><inSequence>
    <payloadFactory media-type="json"><format>{"from":"${name}"}</format><args/></payloadFactory><respond/>
  </inSequence></resource></api>`;

describe("Synapse in a worker", () => {
  it("serves its API on the port that the main process serves others on", async () => {
    const port = await freePort();
    const etc = { "workers.cfg": "heavy.bundles = far\n", "synapse.cfg": `port = ${port}\n` };
    const box = await startContainer({ features: ["camel-core", "activemq-broker", "synapse"], etc });
    try {
      for (const name of ["far", "near"]) await box.deploy(`${name}.xml`, api(name));
      expect(box.container.workers.list()[0].bundles).to.deep.equal(["far.xml"]);
      for (const name of ["far", "near"]) {
        const response = await fetch(`http://127.0.0.1:${port}/${name}`, { headers: { connection: "close" } });
        expect(await response.json()).to.deep.equal({ from: name });
      }
    } finally {
      await box.stop();
    }
  });
});
