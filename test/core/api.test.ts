import { expect } from "chai";
import * as api from "../../dist/index.js";

describe("the public API", () => {
  it("exports these names and no others", () => {
    expect(Object.keys(api)).to.have.members([
      "BackupSource",
      "Command",
      "Deployer",
      "Extender",
      "MetricSource",
      "Problem",
      "Scope",
      "Shell",
      "Unmet",
      "Workload",
      "choice",
      "command",
      "configuration",
      "createContainer",
      "decimal",
      "duration",
      "flag",
      "integer",
      "isProblem",
      "isUnmet",
      "list",
      "metricsOf",
      "serviceKey",
      "size",
      "text",
    ]);
  });
});
