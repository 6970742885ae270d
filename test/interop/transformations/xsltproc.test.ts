// xslt:, with libxslt's xsltproc as the judge.
import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { to, useFlows } from "../../support/flows.ts";
import { ORDER, STYLESHEETS } from "../../support/stylesheets.ts";

/** The two write the declaration and the order of attributes differently, which canonical XML evens out. */
function canonical(text) {
  return /^<[?a-z]/.test(text) ? execFileSync("xmllint", ["--c14n", "-"], { input: text, encoding: "utf8" }) : text;
}

describe("XSLT 1.0, with xsltproc as the judge", () => {
  const flows = useFlows();

  for (const [name, sheet] of Object.entries(STYLESHEETS)) {
    it(name, async () => {
      flows.write({ "xsl/main.xsl": sheet });
      const send = await flows.through(to("xslt:xsl/main.xsl"));
      const judged = execFileSync("xsltproc", ["--nonet", flows.path("xsl/main.xsl"), "-"], {
        input: ORDER,
        encoding: "utf8",
      });
      expect(canonical((await send(ORDER)).body)).to.equal(canonical(judged));
    });
  }
});
