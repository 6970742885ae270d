import { expect } from "chai";
import { rejection, temporaryFolder, until, writeFiles } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";
import { address, definitions, inSequence, proxy, SYNAPSE, textOf, useSynapse } from "../../support/synapse.ts";
import { zipOf } from "../../support/zip.ts";

const stylesheet = (content) =>
  `<xsl:stylesheet xmlns:xsl="http://www.w3.org/1999/XSL/Transform" version="1.0">${content}</xsl:stylesheet>`;
const saying = (word) => stylesheet(`<xsl:template match="/"><said>${word}</said></xsl:template>`);
const item = (file, path) =>
  `<item><file>${file}</file><path>/_system/${path}</path><mediaType>text/xml</mediaType></item>`;

/** A Carbon archive of artifacts, each its type and its files. */
function carOf(name, artifacts) {
  const dependencies = Object.keys(artifacts).map(
    (each) => `<dependency artifact="${each}" version="1.0.0" include="true" serverRole="EnterpriseIntegrator"/>`,
  );
  const entries = Object.entries(artifacts).flatMap(([each, [type, files]]) => {
    const descriptor = `<artifact name="${each}" version="1.0.0" type="${type}"><file>${Object.keys(files)[0]}</file></artifact>`;
    return Object.entries({ "artifact.xml": descriptor, ...files }).map(([path, content]) => [
      `${each}_1.0.0/${path}`,
      content,
    ]);
  });
  const all = `<artifacts><artifact name="${name}" version="1.0.0" type="carbon/application">${dependencies.join("")}</artifact></artifacts>`;
  return zipOf({ "artifacts.xml": all, ...Object.fromEntries(entries) });
}

describe("WSO2's registry and archives", () => {
  const synapse = useSynapse();
  const reply = async () => (await synapse.send("<a/>")).text;
  const proxyFile = (mediators) => proxy("P", inSequence(mediators)).replace("<proxy", `<proxy ${SYNAPSE}`);

  it("finds a project's resources by their keys, as each editor lays them out", async () => {
    await synapse.box.deploy("project", {
      "configs/proxy.xml": proxyFile(`<xslt key="gov:shop/xslt/main.xsl"/><sequence key="conf:/flows/ask.xml"/>
        ${textOf("//said", "get-property('registry', 'resources:notes/a.txt')", "get-property('registry', 'gov:/../../proxy.xml')")}<respond/>`),
      "studio/artifact.xml": `<artifacts><artifact type="registry/resource"><collection><directory>sheets</directory><path>/_system/governance/shop/xslt</path></collection></artifact></artifacts>`,
      "studio/sheets/main.xsl": stylesheet('<xsl:import href="parts/word.xsl"/>'),
      "studio/sheets/parts/word.xsl": saying("hello"),
      "src/wso2mi/resources/registry/conf/flows/ask.xml": `<sequence ${SYNAPSE} name="Ask"><call><endpoint key="gov:/shop.xml"/></call></sequence>`,
      "src/wso2mi/resources/registry/gov/shop.xml": address(synapse.backEnd.url).replace(
        "<endpoint",
        `<endpoint ${SYNAPSE}`,
      ),
      "src/wso2mi/resources/notes/a.txt": "noted",
    });
    synapse.backEnd.answer = ({ text }) => ({ body: text, headers: { "Content-Type": "application/xml" } });
    expect(await reply()).to.equal("hello|noted|");
  });

  it("takes a project that holds nothing but resources", async () => {
    await synapse.box.deploy("resources", {
      "artifact.xml": `<artifacts><artifact type="registry/resource"><item><file>word.xsl</file><path>/_system/config/sheets</path></item></artifact></artifacts>`,
      "word.xsl": saying("apart"),
    });
    await synapse.mediate('<xslt key="conf:sheets/word.xsl"/><respond/>');
    expect(await reply()).to.equal("<said>apart</said>");
  });

  it("reads the home's registry, and refuses a sequence there that refers to itself", async () => {
    writeFiles(synapse.box.home, {
      "registry/governance/word.xsl": saying("home"),
      "registry/config/loop.xml": `<sequence ${SYNAPSE}><sequence key="conf:loop.xml"/></sequence>`,
    });
    await synapse.mediate('<xslt key="gov:/word.xsl"/><respond/>');
    expect(await reply()).to.equal("<said>home</said>");
    expect((await rejection(synapse.mediate('<sequence key="conf:loop.xml"/>'))).message).to.contain(
      "refers to itself",
    );
  });

  it("blames only the missing file of a local entry, and not the stylesheet that it would hold", async () => {
    const entry = '<localEntry key="style" src="file:absent.xsl"/>';
    const cwd = temporaryFolder({ "a.xml": definitions(entry, proxy("P", inSequence('<xslt key="style"/>'))) });
    const [{ problems }] = JSON.parse((await serai(["check", "--json", "a.xml"], { cwd })).stdout);
    expect(problems.map(({ message }) => message)).to.eql(["The file file:absent.xsl is missing."]);
  });

  it("deploys archives in any order, and follows a new version of the one with the resources", async () => {
    const resources = (word) =>
      carOf("Resources", {
        Word: [
          "registry/resource",
          {
            "registry-info.xml": `<resources>${item("word.xsl", "governance/xslt")}</resources>`,
            "resources/word.xsl": saying(word),
          },
        ],
        Back: [
          "registry/resource",
          {
            "registry-info.xml": `<resources>${item("back.xml", "config/flows")}</resources>`,
            "resources/back.xml": `<sequence ${SYNAPSE}>${textOf("//said", `'${word}'`)}<respond/></sequence>`,
          },
        ],
      });
    const shop = await carOf("Shop", {
      P: [
        "synapse/proxy-service",
        { "P-1.0.0.xml": proxyFile('<xslt key="gov:xslt/word.xsl"/><sequence key="conf:flows/back.xml"/>') },
      ],
    });
    expect((await rejection(synapse.box.deploy("Shop_1.0.0.car", shop))).message).to.contain("archive that holds it");
    await synapse.box.deploy("Resources_1.0.0.car", await resources("one"));
    await until(async () => (await reply()) === "one|one");
    await synapse.box.deploy("Resources_1.0.0.car", await resources("two"));
    expect(await reply()).to.equal("two|two");
  });

  it("refuses an archive with an artifact that it cannot run", async () => {
    const archive = await carOf("Data", {
      Empty: ["synapse/sequence", { "a.xml": definitions() }],
      Customers: ["bpel/workflow", { "c.bpel": "<process/>" }],
    });
    expect((await rejection(synapse.box.deploy("Data.car", archive))).message).to.contain(
      "Customers, of type bpel/workflow, is not deployed",
    );
  });
});
