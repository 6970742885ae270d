import { statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { maskByPlace } from "../../core/internal/index.ts";
import { rejection, temporaryFolder } from "../support/index.ts";
import { useContainers } from "./support.ts";

describe("masking by place", () => {
  const places = [
    "postgres://app:§@db:5432/orders",
    "failover:(tcp://a:§@one:61616,tcp://b:§@two:61616)",
    "sftp://me@corp:§@host/in?notify=ops@corp",
    "postgres://db/orders?user=app&password=§&ssl=true",
    'refused: "postgres://db/orders?password=§" is no URL',
    "jdbc:sqlserver://db;user=app;pwd=§;encrypt=true",
    "jdbc:oracle:thin:app/§@db:1521:orders",
    "https://maps.example/find?key=§&town=Oslo",
    "https://files.example/a?sv=1&sig=§&X-Amz-Signature=§",

    '{"user":"app","password":"§","port":1}',
    "{ user: 'app', apiKey: '§' }",
    "  password: §\n  port: 1",
    "db.password = §\nport = 1",
    '<wsse:Password Type="text">§</wsse:Password><user>app</user>',
    '<property name="password" value="§"/>',
    '<broker trustStorePassword="§" name="main"/>',
  ];
  for (const place of places) {
    it(`hides the secret and nothing else in ${JSON.stringify(place)}`, () => {
      const secret = fc.stringMatching(/^[A-Za-z0-9]([A-Za-z0-9/@#+!%:;,*~^|.]{0,40}[A-Za-z0-9])?$/);
      const hides = (word) => {
        expect(maskByPlace(place.replaceAll("§", word))).to.equal(place.replaceAll("§", "********"));
      };
      fc.assert(
        fc.property(
          secret.filter((word) => !/^\d+[/#,;]/.test(word)),
          hides,
        ),
        { seed: 7, numRuns: 200 },
      );
    });
  }

  it("tells a password that begins like a port from a port", () => {
    expect(maskByPlace("postgres://app:12/ab@db/orders")).to.equal("postgres://app:********@db/orders");
    expect(maskByPlace("postgres://app:two words@db/x?password=and more&ssl=true", true)).to.equal(
      "postgres://app:********@db/x?password=********&ssl=true",
    );
    expect(maskByPlace("ftp://host?password=RAW(a&b=c) d)&binary=true")).to.equal(
      "ftp://host?password=********&binary=true",
    );
    for (const text of [
      "http://host:8080/find?mail=ada@example.org",
      "http://host:4873/@scope/name",
      "http://host:8080/users/ada@example.org",
      "sftp://ada@host:22/in",
      "cache:orders?key=7",
      "postgres://app:${secret:db}@db/x?password={{word}}&token=${env:TOKEN}",
      "Unexpected token: x at the bypass=true of tokenize=no",
    ]) {
      expect(maskByPlace(text)).to.equal(text);
    }
  });

  it("ends on a megabyte of near misses", () => {
    for (const piece of [
      "password=",
      'password:"',
      "<password ",
      "://a:",
      "token=RAW(",
      "pass\n ",
      "password=a,a",
      '<a name="token">  ',
      "@",
    ]) {
      expect(maskByPlace(piece.repeat(2 ** 20 / piece.length), true)).to.be.a("string");
    }
  });
});

describe("secrets in the container", () => {
  const { start } = useContainers();

  it("leaves names whole that equal a password, and still hides one that does not", async () => {
    const box = await start({
      features: ["camel-core"],
      etc: { "shop.cfg": "password = orders\ntoken = tangerine\nsecret = invoices" },
    });
    await box.deploy("orders.xml", `<route id="invoices"><from uri="direct:invoices"/><log message="taken"/></route>`);
    await box.deploy(
      "a.ts",
      `export const start = (ctx) => ctx.log.info("it is tangerine, not tangerine-ui or in/tangerine");`,
    );
    await box.exec("config:set datasource-like password orders");
    for (const json of ["", " --json"]) {
      expect(await box.exec(`deploy:list${json}`)).to.include("orders.xml");
      expect(await box.exec(`camel:route-list${json}`))
        .to.include("invoices")
        .and.not.include("*");
    }
    expect(JSON.parse(await box.exec("config:list shop --json"))[0].properties).to.deep.equal({
      password: "********",
      token: "********",
      secret: "********",
    });
    expect(box.logged())
      .to.include("Started orders.xml")
      .and.include("it is ********, not tangerine-ui or in/tangerine");
  });

  it("keeps them out of the log and the history when the command is refused, and at the cut of a long entry", async () => {
    const box = await start();
    const values = ["postgres://app:Zebra/ra9 xK@db/x", "postgres://db/x?password=Kiwi;fruit77"];
    for (const value of values) await rejection(box.exec(`config:set serai quietPeriod '${value.replace(" ", "")}'`));
    await box.exec(`config:set shop url '${values[0]}' pasword q7`);
    await box.exec("deploy:put shop shop");
    await box.deploy(
      "a.ts",
      `export const start = (ctx) => ctx.log.info("x ".repeat(32758) + "amqp://a:Zebra-and-more@host");`,
    );
    const shown = box.logged() + (await box.exec("deploy:history; config:list"));
    expect(shown).to.not.match(/Zebra|ra9|xK|Kiwi|fruit77|q7/);
    expect(shown).to.include("ran: deploy:put shop ********");
  });

  it("writes files that hold one for their owner alone", async () => {
    const box = await start({
      home: temporaryFolder({ "etc/old.cfg": "a = 1", "next/db.cfg": "url = postgres://app:x@db/x" }),
    });
    await box.deploy(
      "card.ts",
      `import { text } from "caravanserai";
      export const start = (ctx) => ctx.config.get({ pid: "card", options: { pin: text({ doc: "", secret: true }) } });`,
    );
    await box.exec(
      "config:set old password x; config:set card pin 1; config:set open password '${env:PATH}'; deploy:apply next/db.cfg",
    );
    await box.deploy("b.ts", `export const url = "sftp://me:x@host";`);
    const isPrivate = (path) => (statSync(join(box.home, path)).mode & 0o077) === 0;
    const files = [
      "etc/old.cfg",
      "etc/card.cfg",
      "etc/db.cfg",
      "deploy/b.ts",
      "data/changes.json",
      "data/revisions",
      "data/cache",
    ];
    expect(files.filter((path) => !isPrivate(path))).to.deep.equal([]);
    expect(["etc/open.cfg", "deploy/card.ts"].filter(isPrivate)).to.deep.equal([]);
  });

  it("reads configuration, secrets and descriptors that were saved as UTF-16", async () => {
    const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
    const box = await start({
      home: temporaryFolder({
        "etc/shop.cfg": utf16("word = größe ${secret:word}"),
        "etc/secrets/word": utf16("süß\r\n"),
        "lib/a.ts": `export const start = (ctx) => ctx.services.register("Word", ctx.config.get("shop").word);`,
        "deploy/f.xml": utf16(`<features><feature name="f"><bundle>file:lib/a.ts</bundle></feature></features>`),
      }),
    });
    expect(box.container.services.get("Word")).to.equal("größe süß");
  });
});
