// Each option and header that Camel's catalogue has for what we ship is implemented, or listed as omitted with a reason
// or a remedy.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { ROUTE } from "../../../bundles/engine/camel-core/compile/context.ts";
import { ENDPOINT_OMITTED } from "../../../bundles/engine/camel-core/compile/endpoints.ts";
import { ERROR_HANDLER } from "../../../bundles/engine/camel-core/errors/compile.ts";
import { BUILT_IN_STEPS } from "../../../bundles/engine/camel-core/patterns/index.ts";
import { findOmitted } from "../../../bundles/engine/camel-core/spi/options.ts";
import { filesBelow } from "../../../core/bundles/revision.ts";
import { projectRoot } from "../../support/index.ts";
import { openCatalogue } from "./catalogue.ts";

/** Camel has something else under this name. */
const NAMESAKES = ["components/event"];
const CAMEL_2_PARTS = ["hystrixConfiguration", "circuitBreaker"];
const REMARKS = ["id", "description", "note"];
/** The catalogue's names for what a step's shape holds. */
const CHILDREN = {
  expression: ["expression"],
  steps: ["outputs", "when", "otherwise", "doCatch", "doFinally", "onFallback", "option", "headers", "variables"],
  exceptions: ["exception"],
  dataFormat: ["dataFormatType"],
  parts: ["resequencerConfig", "loadBalancerType"],
};
const STAND_INS = /^(Accepted|.*Camel's sake|.*no effect)/i;

/**
 * The names in a catalogue's entry that a description says nothing of. Those that are read `elsewhere` count as
 * implemented.
 */
function unaccounted(entry, { options, omitted = [] }, elsewhere = []) {
  const described = Object.entries(options).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  const known = new Set([...described, ...elsewhere].map((name) => name.toLowerCase()));
  const names = Object.keys(entry.properties).filter((name) => entry.properties[name].kind !== "path");
  return names.filter((name) => !known.has(name.toLowerCase()) && !findOmitted(omitted, name));
}

describe("Camel's catalogue", () => {
  let box, lookUp;
  before(async () => {
    lookUp = await openCatalogue();
    box = await startContainer({ features: [] });
    const names = box.container.features.list().map(({ name }) => name);
    await box.container.features.install(names.filter((name) => name.startsWith("camel-")));
  });
  after(() => box?.stop());

  const offered = (key) => [...new Set(box.container.services.references(key).map(({ service }) => service))];

  /** Runs `missing` for each name that Camel has too, and expects nothing of any. */
  function expectNone(descriptions, folder, atLeast, missing) {
    const shared = descriptions
      .flatMap((description) => (description.schemes ?? description.names).map((name) => ({ name, description })))
      .filter(({ name }) => !NAMESAKES.includes(`${folder}/${name}`) && lookUp(folder, name));
    expect(shared.length).to.be.at.least(atLeast);
    expect(
      shared.flatMap(({ name, description }) =>
        missing(lookUp(folder, name), description).map((lack) => `${name}: ${lack}`),
      ),
    ).to.eql([]);
  }

  it("has no option of a component that we pass over", () => {
    expectNone(offered("camel.Component"), "components", 30, (entry, { options, omitted = [] }) =>
      unaccounted(entry, { options, omitted: [...omitted, ...ENDPOINT_OMITTED] }, ["exchangePattern"]),
    );
  });

  it("has no header of a component that our source neither uses nor lists as omitted", () => {
    const paths = filesBelow(projectRoot, "node_modules", "bundles").filter((path) => /(?<!omitted)\.ts$/.test(path));
    const texts = paths.map((path) => readFileSync(join(projectRoot, path), "utf8").toLowerCase());
    const isUsed = (header) =>
      texts.some((text) =>
        [`"${header.toLowerCase()}"`, ` ${header.toLowerCase()}: `].some((use) => text.includes(use)),
      );
    expectNone(offered("camel.Component"), "components", 30, ({ headers = {} }, { omittedHeaders = [] }) =>
      Object.keys(headers).filter((header) => !findOmitted(omittedHeaders, header) && !isUsed(header)),
    );
  });

  it("has no option of a language or a data format that we pass over", () => {
    const languages = offered("camel.Language").map((language) => ({ ...language, names: language.names.slice(0, 1) }));
    expectNone(languages, "models", 10, (entry, language) =>
      unaccounted(entry, language, ["id", "expression", "trim", "resultType", "namespace"]),
    );
    expectNone(offered("camel.DataFormat"), "models", 6, (entry, format) => unaccounted(entry, format, ["id"]));
  });

  it("has no option of a step, or of its parts, that we pass over", () => {
    expectNone(BUILT_IN_STEPS, "models", 55, (entry, kind) => {
      const { expressions = [], parts = {} } = kind.shape;
      const children = Object.keys(CHILDREN).flatMap((key) => (kind.shape[key] ? CHILDREN[key] : []));
      const current = Object.entries(parts).filter(([name]) => !CAMEL_2_PARTS.includes(name));
      const ofParts = current.flatMap(([name, part]) =>
        unaccounted(lookUp("models", `${name}LoadBalancer`) ?? lookUp("models", name), part, [
          "id",
          ...(part.holds ?? []),
        ]),
      );
      return [
        ...ofParts,
        ...unaccounted(entry, kind, [
          ...REMARKS,
          "disabled",
          "inheritErrorHandler",
          ...children,
          ...expressions,
          ...Object.keys(parts),
        ]),
      ];
    });
  });

  it("has no option of a route or an error handler that we pass over", () => {
    const read = ["routeConfigurationId", "errorHandler", "inputType", "outputType", "input", "outputs"];
    expect(unaccounted(lookUp("models", "route"), ROUTE, [...REMARKS, ...read])).to.eql([]);
    expect(unaccounted(lookUp("models", "deadLetterChannel"), ERROR_HANDLER, ["id", "redeliveryPolicy"])).to.eql([]);
  });

  it("has no option that we only pretend to implement", () => {
    const all = [
      ...["Component", "Language", "DataFormat"].flatMap((kind) => offered(`camel.${kind}`)),
      ...BUILT_IN_STEPS,
    ];
    const pretended = all.flatMap(({ options }) =>
      Object.keys(options).filter((name) => STAND_INS.test(options[name].doc)),
    );
    expect(pretended).to.eql([]);
  });
});
