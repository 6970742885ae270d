// The differential test, for components of which Maven has an older version or which need a driver here.
import { startContainer } from "caravanserai/testing";
import { blueprint } from "../../bundles/engine/camel-xml/files.ts";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { CONTRACT_CASES } from "./cases/contracts.ts";
import { DATAGRAM_CASES } from "./cases/datagrams.ts";
import { FURTHER_CASES } from "./cases/further.ts";
import { PROPERTIES } from "./cases/index.ts";
import { OLDER_SPELLING_CASES } from "./cases/older-spellings.ts";
import { askCamel } from "./peer.ts";
import { forCamel, isolated, itAgrees, runHere } from "./running.ts";

const chosen = new RegExp(process.env.CAMEL_CASES ?? "");
const cases = [...FURTHER_CASES, ...CONTRACT_CASES, ...DATAGRAM_CASES, ...OLDER_SPELLING_CASES]
  .filter(({ id }) => chosen.test(id))
  .map(isolated);

/** java/Judge.java has these under the same names. */
const HL7_BEANS = ["AckExpression", "HL7MLLPNettyDecoderFactory", "HL7MLLPNettyEncoderFactory", "HL7MLLPCodec"].map(
  (name) => `<service interface="${name}"><bean class="org.apache.camel.component.hl7.${name}"/></service>`,
);

describe("mina:, UDP, scheduler:, kamelet:, jq, JSONata and HL7, with real Camel as the judge", function () {
  this.timeout(300_000);
  const folders = {};
  let box, camels, ours;

  before(async () => {
    const properties = {};
    for (const side of ["camel", "here"]) {
      folders[side] = temporaryFolder();
      for (const { files } of cases) writeFiles(folders[side], files);
      properties[side] = { ...PROPERTIES, hl7: "yes" };
      for (const { port, protocol = "tcp" } of cases)
        if (port) properties[side][port] = `${protocol}://127.0.0.1:${await freePort()}`;
    }
    box = await startContainer({ home: folders.here, features: ["camel-core"], config: { case: properties.here } });
    await box.deploy("hl7.xml", blueprint(HL7_BEANS.join("")));
    const input = { properties: properties.camel, cases: cases.map(forCamel) };
    [{ results: camels }, ours] = await Promise.all([askCamel(input, folders.camel, "further"), runHere(box, cases)]);
  });
  after(() => box?.stop());

  itAgrees(cases, () => ({ camels, ours, folders }));
});
