import { expect } from "chai";
import { bareHome, serai } from "../support/serai.ts";

describe("serai check of a home", () => {
  const shop = `import { configuration, integer } from "caravanserai";
    const shop = configuration({ pid: "shop", summary: "", options: { size: integer({ doc: "" }) } });
    export const start = (ctx) => ctx.config.get(shop);`;
  const descriptor = (location) => `<features><feature name="f">\n<bundle>${location}</bundle></feature></features>`;
  const cases = {
    "etc/users.cfg": [
      "user.ann.password = secret1\nuser.ann.role = admin",
      "user.ann.password = secret1\nuser.ann.roles = admin",
      "ACCOUNT_INVALID",
    ],
    "etc/datasource-shop.cfg": [
      "url = pglite:db\nmaxConnections = many",
      "url = pglite:db\nmaxConnections = 3",
      "OPTION_INVALID",
    ],
    "etc/synapse.cfg": ["\nprot = 1", "port = 1", "OPTION_UNKNOWN"],
    "etc/log.cfg": ["level = INFO\nlevel.shop = LOUD", "level.shop = debug", "OPTION_INVALID"],
    "etc/serai.cfg": ["\nstartTimeout = soon", "startTimeout = 1m", "OPTION_INVALID"],
    "etc/features.cfg": [
      "\nfeaturesBoot = camel-core, camel-sequel",
      "featuresBoot = (camel-core), f",
      "FEATURE_UNKNOWN",
    ],
    "etc/shop.cfg": ["\nsize = big", "size = 3", "OPTION_INVALID"],
    "deploy/f.xml": [
      descriptor("file:${serai.home}/lib/absent.ts"),
      descriptor("file:${serai.home}/lib/a.ts"),
      "LOCATION_UNREADABLE",
    ],
  };
  const check = async (column) => {
    const files = Object.fromEntries(Object.entries(cases).map(([path, texts]) => [path, texts[column]]));
    const { code, stdout } = await serai(["check", "--json"], {
      cwd: bareHome({ ...files, "deploy/shop.ts": shop, "lib/a.ts": "export {};" }),
    });
    return [
      code,
      Object.fromEntries(
        JSON.parse(stdout).flatMap(({ file, problems }) =>
          problems.map((problem) => [file, `${problem.code} ${problem.line}`]),
        ),
      ),
    ];
  };

  it("finds the line of a mistake in each configuration, and a feature's missing file", async () => {
    expect(await check(0)).to.deep.equal([
      1,
      Object.fromEntries(Object.entries(cases).map(([path, [, , code]]) => [path, `${code} 2`])),
    ]);
  });

  it("passes them once they are corrected", async () => {
    expect(await check(1)).to.deep.equal([0, {}]);
  });
});
