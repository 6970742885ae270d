import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { makeCertificate } from "../support/certificates.ts";
import { handlesFiles } from "../support/file-connector.ts";
import { useSynapse } from "../support/synapse.ts";
import { startPyftpdlib, startVsftpd } from "./peers/ftp.ts";
import { startOpenSsh } from "./peers/openssh.ts";

describe("WSO2's file connector on servers", () => {
  const synapse = useSynapse();
  const certificate = makeCertificate();
  const kinds = {
    OpenSSH: { start: startOpenSsh, connectionType: "SFTP" },
    pyftpdlib: { start: startPyftpdlib, connectionType: "FTP", userDirIsRoot: true },
    "vsftpd with TLS": {
      start: () => startVsftpd({ certificate }),
      connectionType: "FTPS",
      userDirIsRoot: true,
      trustStorePath: certificate.certFile,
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
});
