import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { makeCertificate } from "../support/certificates.ts";
import { conforms } from "../support/conformance.ts";
import { QUICK, route, to, useFlows } from "../support/flows.ts";
import { rejection, until, writeFiles } from "../support/index.ts";
import { survivesKillAndOutage } from "../support/survival.ts";
import { startPyftpdlib, startVsftpd } from "./peers/ftp.ts";

describe("ftp: and ftps:", () => {
  const flows = useFlows();
  const certificate = makeCertificate();
  const trust = `caFile=file:${certificate.certFile}`;
  let server, extra;
  const use = async (starting, options = "") => {
    await server?.stop();
    server = await starting;
    extra = options;
  };
  after(() => server.stop());
  const at = (folder, options = "") => `${server.url}/${folder}?${server.login}&${extra}&${options}`;
  const remote = (path) => join(server.root, path);
  const upload = async (folder, options, body, name) =>
    (await flows.through(to(at(folder, options))))(body, { CamelFileName: name });

  const kinds = {
    "vsftpd, which lists for people": () => use(startVsftpd()),
    "vsftpd with AUTH TLS": () => use(startVsftpd({ certificate }), trust),
    "vsftpd with implicit TLS": () => use(startVsftpd({ certificate, implicit_ssl: "YES" }), `${trust}&implicit=true`),
    "pyftpdlib, which has MLSD": () => use(startPyftpdlib()),
  };
  for (const [kind, start] of Object.entries(kinds)) {
    describe(`against ${kind}`, () => {
      before(start);

      it("fetches files small and large, byte for byte, and moves them on the server", async () => {
        const large = randomBytes(9_000_001);
        const files = { "large.bin": large, "day [1]/Größe 2.txt": "a\r\nb\n", "-l *.txt": "" };
        writeFiles(remote("in"), { ...files, "other.tmp": "x" });
        const target = `fetched${server.port}`;
        await flows.deploy(route(at("in", `${QUICK}&recursive=true&excludeExt=tmp&move=done`), to(`file:${target}`)));
        const moved = ["done/large.bin", "done/-l *.txt", "day [1]/done/Größe 2.txt"];
        await until(() => moved.every((path) => existsSync(remote(`in/${path}`))));
        for (const [name, content] of Object.entries(files))
          expect(readFileSync(flows.path(target, name)).equals(Buffer.from(content)), name).to.equal(true);
        await until(() => readdirSync(remote("in")).join() === "day [1],done,other.tmp");
      });

      it("uploads whole files, with the file component's options and guards", async () => {
        const large = randomBytes(5_000_003);
        await upload("out", "", large, "a/b/large.bin");
        await upload("out", "", "", "empty.txt");
        for (const body of ["old", "new"]) await upload("out", "", body, "t.txt");
        await upload("out", "fileExist=Append", "er", "t.txt");
        expect((await rejection(upload("out", "fileExist=Fail", "x", "t.txt"))).message).to.contain("exists already");
        for (const name of ["../escaped.txt", "a\r\nDELE t.txt"])
          expect((await rejection(upload("out", "", "x", name))).code).to.equal("FILE_NAME_REFUSED");
        expect(readFileSync(remote("out/a/b/large.bin")).equals(large)).to.equal(true);
        expect(readFileSync(remote("out/t.txt"), "utf8")).to.equal("newer");
        expect(readdirSync(remote("out"))).to.deep.equal(["a", "empty.txt", "t.txt"]);
      });

      it("keeps a file's time", async () => {
        const send = await flows.through(to(at("timed", "keepLastModified=true&fileName=a")));
        await send("x", { CamelFileLastModified: 1_600_000_000_000 });
        expect(statSync(remote("timed/a")).mtimeMs).to.equal(1_600_000_000_000);
      });
    });
  }

  describe("against pyftpdlib", () => {
    before(() => use(startPyftpdlib()));

    conforms(
      () => flows.box,
      (name) => ({
        uri: at(name, `${QUICK}&retryDelay=20`),
        send: async (text) => writeFiles(remote(name), { [text]: text }),
        retriesInPlace: false,
      }),
    );

    it("sets permissions", async () => {
      await upload("modes", "chmod=600&chmodDirectory=750", "x", "a/b.txt");
      expect(["modes/a", "modes/a/b.txt"].map((path) => statSync(remote(path)).mode & 0o777)).to.eql([0o750, 0o600]);
    });

    it("says that a login is refused, tries it once for many messages, and shows no password", async () => {
      await use(startPyftpdlib());
      await until(() => server.output().includes("FTP session closed"));
      const send = await flows.through(to(`${server.url}/x?password=hunter22`));
      const sessionsBefore = server.output().split("FTP session opened").length;
      const failures = await Promise.all([1, 2, 3].map(() => rejection(send("x"))));
      for (const { message } of failures) expect(message).to.contain("refuses the login").and.not.contain("hunter22");
      expect(server.output().split("FTP session opened").length - sessionsBefore).to.equal(1);
    });

    it("blames content that cannot be written on its message, and leaves no part of it", async () => {
      flows.write({ "text/a.txt": `${"x".repeat(600_000)}€` });
      await flows.deploy(route(`file:text?${QUICK}&maxAttempts=1`, to(at("latin", "charset=ISO-8859-1"))));
      await until(async () => (await flows.box.exec("parked:list")).includes("ISO-8859-1"));
      expect(readdirSync(remote("latin"))).to.deep.equal([]);
      await flows.box.exec("parked:discard --all");
    });
  });

  describe("against a server that is particular", () => {
    it("trusts no certificate that it was not given, and never falls back to plain text", async () => {
      await use(startVsftpd({ certificate }));
      expect((await rejection(upload("x", "", "x", "a"))).message).to.contain("self-signed certificate");
      await use(startVsftpd(), trust);
      server.url = server.url.replace("ftp:", "ftps:");
      expect((await rejection(upload("x", "", "x", "a"))).message).to.contain("530");
      expect(readdirSync(server.root)).to.deep.equal([]);
    });

    it("makes do with the one connection that it is allowed", async () => {
      await use(startVsftpd({ max_per_ip: 1 }));
      const send = await flows.through(to(at("many", "fileName=${body}")).replace("<to ", "<toD "));
      await until(() => send("first"));
      await Promise.all(Array.from({ length: 20 }, (_, index) => send(`${index}.txt`)));
      expect(readdirSync(remote("many"))).to.have.length(21);
    });

    it("keeps the old file where it may not rename, and names the remedy", async () => {
      await use(startVsftpd({ cmds_denied: "RNFR" }));
      writeFiles(server.root, { "drop/a": "old" });
      expect((await rejection(upload("drop", "", "new", "a"))).hint).to.contain("writeInPlace=true");
      expect([readdirSync(remote("drop")), readFileSync(remote("drop/a"), "utf8")]).to.deep.equal([["a"], "old"]);
      await upload("drop", "writeInPlace=true", "new", "a");
      expect(readFileSync(remote("drop/a"), "utf8")).to.equal("new");
    });

    it("reads each file once from a server where nothing may be written", async () => {
      await use(startVsftpd({ write_enable: "NO" }));
      writeFiles(server.root, { "list/a": "a" });
      await flows.deploy(route(at("list", QUICK), to("mock:list")));
      await until(async () => (await flows.box.exec("bundle:diag")).includes("use noop=true"));
      await flows.deploy(route(at("list", `${QUICK}&noop=true`), to("mock:list")));
      await flows.received("list", 1);
      writeFiles(server.root, { "list/b": "b" });
      await flows.received("list", 2);
      expect(flows.bodies("list")).to.deep.equal(["a", "b"]);
    });
  });

  it("loses nothing through a kill and an outage", async () => {
    await use(startVsftpd({ certificate }), trust);
    await survivesKillAndOutage({
      uri: at("relay", `${QUICK}&delete=true&maxAttempts=1&readLockOrphanAge=2s`),
      send: (text) => writeFiles(remote("relay"), { [text]: text }),
      left: () => readdirSync(remote("relay")).length,
      stop: server.stop,
      start: server.start,
      outage: `The FTP server ${server.url} cannot be reached`,
    });
  });
});
