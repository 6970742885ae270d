import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { makeCertificate } from "../support/certificates.ts";
import { handlesFiles, parametersOf } from "../support/file-connector.ts";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { inSequence, proxy, textOf, useSynapse } from "../support/synapse.ts";
import { startPyftpdlib, startVsftpd } from "./peers/ftp.ts";
import { startOpenSsh } from "./peers/openssh.ts";

describe("WSO2's file connector on servers", () => {
  const synapse = useSynapse();
  const certificate = makeCertificate();
  const trustStorePath = join(temporaryFolder({}), "trust.jks");
  before(() => {
    const store = ["-keystore", trustStorePath, "-storetype", "JKS", "-storepass", "changeit"];
    execFileSync("keytool", ["-importcert", "-noprompt", "-file", certificate.certFile, ...store], { stdio: "ignore" });
  });
  const kinds = {
    OpenSSH: { start: startOpenSsh, connectionType: "SFTP" },
    pyftpdlib: { start: startPyftpdlib, connectionType: "FTP", userDirIsRoot: true },
    "vsftpd with TLS": {
      start: () => startVsftpd({ certificate }),
      connectionType: "FTPS",
      userDirIsRoot: true,
      trustStorePath,
    },
  };
  for (const [kind, { start, ...settings }] of Object.entries(kinds)) {
    describe(`against ${kind}`, () => {
      let server;
      before(async () => {
        server = await start();
      });
      after(() => server.stop());

      handlesFiles(synapse, () => {
        const folder = join(server.root, "work");
        mkdirSync(folder);
        const url = new URL(server.url);
        const password = /RAW\((.*)\)/.exec(server.login)?.[1];
        const { privateKeyFile, ...login } = password
          ? { password: `<![CDATA[${password}]]>`, encodePassword: true }
          : Object.fromEntries(new URLSearchParams(server.login));
        const account = { host: url.hostname, port: url.port, username: url.username, ...login };
        const workingDir = settings.userDirIsRoot ? "/work" : folder;
        return { folder, init: { ...settings, ...account, privateKeyFilePath: privateKeyFile ?? "", workingDir } };
      });
    });
  }

  describe("between this machine and OpenSSH", () => {
    let server;
    before(async () => {
      server = await startOpenSsh();
    });
    after(() => server.stop());
    const remote = (path) => {
      const query = server.login.replace("privateKeyFile", "transport.vfs.SFTPIdentities").replaceAll("&", "&amp;");
      return `${server.url}${server.root}/${path}?${query}&amp;sftpPathFromRoot=true`;
    };

    it("moves a folder with the connector's version 3", async () => {
      const folder = temporaryFolder({ "in/a.txt": "a", "in/day/b.txt": "b" });
      const moving = { source: `${folder}/in`, destination: remote("moved"), includeParentDirectory: true };
      await synapse.mediate(`<fileconnector.move>${parametersOf(moving)}</fileconnector.move><respond/>`);
      expect((await synapse.send("<a/>")).text).to.equal("<success>true</success>");
      expect([readdirSync(folder), readFileSync(join(server.root, "moved/in/day/b.txt"), "utf8")]).to.eql([[], "b"]);
    });

    it("reads a computed address there, and follows no link out of its folder", async () => {
      writeFiles(server.root, { "shared/a.txt": "a", "private.txt": "private" });
      symlinkSync(join(server.root, "private.txt"), join(server.root, "shared/link.txt"));
      const source = remote("shared/${payload.name}");
      await synapse.mediate(`<fileconnector.read>${parametersOf({ source })}</fileconnector.read><respond/>`);
      expect((await synapse.send('{"name":"a.txt"}')).text).to.equal("a");
      expect((await synapse.send('{"name":"link.txt"}')).status).to.equal(500);
      expect(synapse.box.logged().at(-1)).to.contain("does not lead to a file inside");
    });

    it("moves a proxy's finished file there, as it came", async () => {
      const folder = temporaryFolder({ "a.xml": "<n>1</n>" });
      const parameters = { FileURI: `file://${folder}`, ActionAfterProcess: "MOVE", MoveAfterProcess: remote("done") };
      const written = Object.entries(parameters).map(
        ([name, value]) => `<parameter name="transport.vfs.${name}">${value}</parameter>`,
      );
      await synapse.deploy(proxy("Files", inSequence(textOf("//n")), "vfs", written.join("")));
      await until(() => readdirSync(folder).length === 0);
      expect(readFileSync(join(server.root, "done/a.xml"), "utf8")).to.equal("<n>1</n>");
    });
  });
});
