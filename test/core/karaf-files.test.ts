import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { accepts } from "../interop/peers/process.ts";
import { freePort, rejection, temporaryFolder, until } from "../support/index.ts";
import { serai } from "../support/serai.ts";

const LOGGING = "org.ops4j.pax.logging.cfg";
const SERVLET =
  '<route xmlns="http://camel.apache.org/schema/spring"><from uri="servlet:hello"/><setBody><constant>hi</constant></setBody></route>';

describe("Karaf's files in etc/", () => {
  let box, ssh, web;
  const warnings = () => box.exec("log:display -l WARN -p %m");
  before(async () => {
    ssh = await freePort();
    web = await freePort();
    box = await startContainer({
      etc: {
        "features.cfg": "featuresBoot = camel-core",
        "org.apache.karaf.features.cfg": `featuresRepositories = mvn:org.apache.karaf.features/standard/4.4.10/xml/features
          featuresBoot = (wrap/2.7.0), ssh/4.4.10, camel-csv\nautoRefresh = true`,
        [LOGGING]: `log4j.rootLogger = WARN, out, osgi:*\nlog4j.logger.old.style = ALL\nlog4j2.logger.a.name = com.acme
          log4j2.logger.a.level = debug\nlog4j2.appender.rolling.fileName = \${sys:unknown}/karaf.log`,
        "org.apache.karaf.shell.cfg": `sshPort = ${ssh}\nsshHost = 127.0.0.2`,
        "ssh.cfg": "sshHost = 127.0.0.1",
        "org.ops4j.pax.web.cfg": `org.osgi.service.http.port = ${web}`,
        "org.apache.karaf.command.acl.bundle.cfg": "install = manager",
      },
    });
  });
  after(() => box.stop());

  it("boots the features of both files, and names what does not act", async () => {
    expect(await box.exec("feature:status camel-csv; feature:status camel-core")).to.equal("Started\nStarted");
    expect(box.container.features.bootProblems()).to.eql([]);
    for (const expected of [
      /features\.cfg:3.*no effect: autoRefresh\./,
      /logging\.cfg:5.*no effect: log4j2\.appender\.rolling\.fileName\./,
      /shell\.cfg:2.*etc\/ssh\.cfg counts in place of sshHost/,
      /web\.cfg:1.*Nothing listens/,
      /acl\.bundle\.cfg.*no effect.*\n.*fixed role/,
    ])
      expect(await warnings()).to.match(expected);
  });

  it("sets levels, takes log:set in the same file, and refuses a bad edit with its line", async () => {
    expect(await box.exec("each [ROOT old.style.x com.acme] { log:get $it }")).to.equal("WARN\nTRACE\nDEBUG");
    expect(await box.exec("log:set INFO; log:set DEFAULT com.acme; log:get com.acme")).to.equal("INFO");
    expect(readFileSync(join(box.home, "etc", LOGGING), "utf8")).to.match(/rootLogger = INFO, out, osgi\\?:\*/);
    const refused = await rejection(
      box.exec("config:property-set -p org.ops4j.pax.logging log4j.logger.old.style LOUD"),
    );
    expect(refused.at).to.include({ file: `etc/${LOGGING}`, line: 2 });
    await box.exec("config:delete org.ops4j.pax.logging");
    expect(await box.exec("log:get old.style")).to.equal("INFO");
  });

  it("listens on Karaf's ports, and follows an edit", async () => {
    await box.deploy("hello.xml", SERVLET);
    expect(await box.exec("http:list")).to.include(`:${web}/`);
    expect(await accepts(ssh)).to.equal(true);
    const moved = await freePort();
    await box.exec(`config:property-set -p org.apache.karaf.shell sshPort ${moved}`);
    await until(() => accepts(moved));
    expect(await box.exec("ssh:info")).to.include("127.0.0.1");
  });

  it("is checked without a start", async () => {
    const home = temporaryFolder({
      "deploy/.keep": "",
      "etc/org.apache.karaf.features.cfg": "featuresBoot = shell/4.4.10, ssh/4.4.10, cellar",
      "etc/org.apache.karaf.shell.cfg": "sshRealm = karaf\nsshPort = many",
    });
    const { code, stdout } = await serai(["check", home]);
    expect(code, stdout).to.equal(1);
    expect(stdout)
      .to.match(/features\.cfg:1.*no feature cellar/)
      .and.match(/shell\.cfg:1.*sshRealm/)
      .and.match(/shell\.cfg:2.*many/);
  });
});
