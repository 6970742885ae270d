import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import ssh2 from "ssh2";
import { QUICK, route, to, useFlows } from "../support/flows.ts";
import { rejection, until, writeFiles } from "../support/index.ts";
import { startOpenSsh } from "./peers/openssh.ts";

describe("sftp: against OpenSSH", () => {
  const flows = useFlows();
  let server;
  before(async () => {
    server = await startOpenSsh();
  });
  after(() => server.stop());
  const at = (folder, options) => `${server.url}/${folder}?${server.login}&${options}`;
  const remote = (path) => join(server.root, path);

  it("fetches files small and large, and moves them on the server", async () => {
    const large = randomBytes(9_000_001);
    writeFiles(server.root, {
      "in/large.bin": large,
      "in/day/small.txt": "small",
      "in/empty.txt": "",
      "in/other.tmp": "x",
    });
    await flows.deploy(
      route(
        at("in", `${QUICK}&recursive=true&excludeExt=tmp&move=\${file:parent}/done/\${file:onlyname}`),
        to("file:fetched"),
      ),
    );
    await until(() =>
      ["done/large.bin", "done/empty.txt", "day/done/small.txt"].every((path) => existsSync(remote(`in/${path}`))),
    );
    expect(readFileSync(flows.path("fetched/large.bin")).equals(large)).to.equal(true);
    expect([flows.read("fetched/day/small.txt"), flows.list("fetched")]).to.deep.equal([
      "small",
      ["day", "empty.txt", "large.bin"],
    ]);
  });

  it("uploads whole files, with the file component's options and guards", async () => {
    const large = randomBytes(5_000_003);
    const upload = async (options, body, name) =>
      (await flows.through(to(at("out", options))))(body, { CamelFileName: name });
    await upload("chmod=600", large, "a/b/large.bin");
    for (const body of ["old", "new"]) await upload("fileExist=Override", body, "t.txt");
    await upload("fileExist=Append", "er", "t.txt");
    expect((await rejection(upload("fileExist=Fail", "x", "t.txt"))).message).to.contain("exists already");
    expect((await rejection(upload("flatten=false", "x", "../escaped.txt"))).code).to.equal("FILE_NAME_REFUSED");
    expect(readFileSync(remote("out/a/b/large.bin")).equals(large)).to.equal(true);
    expect([readFileSync(remote("out/t.txt"), "utf8"), readdirSync(remote("out"))]).to.deep.equal([
      "newer",
      ["a", "t.txt"],
    ]);
  });

  it("makes one connection for the endpoints that toD computes", async () => {
    const send = await flows.through(to(at("many", "fileName=${body}")).replace("<to ", "<toD "));
    const before = server.logins();
    await Promise.all(Array.from({ length: 30 }, (_, index) => send(`${index}.txt`)));
    expect(readdirSync(remote("many"))).to.have.length(30);
    expect(server.logins() - before).to.equal(1);
  });

  it("parks a failing file on the server, and replays it", async () => {
    writeFiles(server.root, { "rows/a.csv": Buffer.from("a,b\nGröße,2\n", "latin1") });
    const steps = `<unmarshal><csv useMaps="true"/></unmarshal>${to("mock:rows")}`;
    await flows.deploy(route(at("rows", QUICK), steps));
    await until(async () => (await flows.box.exec("file:parked")).includes("not valid UTF-8"));
    await flows.deploy(route(at("rows", `${QUICK}&charset=windows-1252`), steps));
    await flows.box.exec("file:replay a.csv");
    expect((await flows.received("rows", 1))[0].body).to.deep.equal([{ a: "Größe", b: "2" }]);
  });

  it("checks the host key", async () => {
    const host = `[127.0.0.1]:${server.port}`;
    flows.write({
      none: "",
      changed: `${host} ${server.userKey}`,
      hashed: `${host} ${server.otherHostKey}`,
      revoked: `${host} ${server.hostKey}@revoked * ${server.hostKey}`,
    });
    execFileSync("ssh-keygen", ["-H", "-f", flows.path("hashed")], { stdio: "ignore" });
    const upload = async (options) =>
      (await flows.through(to(`${server.url}/keys?privateKeyFile=${server.privateKeyFile}&${options}`)))("x");
    const { message } = await rejection(upload("knownHostsFile=none"));
    const fingerprint = execFileSync("ssh-keygen", ["-lf", "-"], { input: server.hostKey, encoding: "utf8" }).split(
      " ",
    )[1];
    expect(message).to.contain("host key is not known").and.contain(fingerprint);
    expect((await rejection(upload("knownHostsFile=changed&strictHostKeyChecking=no"))).message).to.contain(
      "is not the one in",
    );
    expect((await rejection(upload("knownHostsFile=revoked"))).message).to.contain("is revoked");
    expect(existsSync(remote("keys"))).to.equal(false);
    for (const options of [`hostKeyFingerprint=${fingerprint}`, "knownHostsFile=hashed"]) await upload(options);
    expect(readdirSync(remote("keys"))).to.have.length(2);
  });

  it("says that a login is refused, and shows no password", async () => {
    const send = await flows.through(to(`${server.url}/x?${server.login.split("&")[1]}&password=hunter22`));
    expect((await rejection(send("x"))).message)
      .to.contain("refuses the login")
      .and.not.contain("hunter22");
  });

  it("logs in by password, and replaces a file on a server that has no extensions", async () => {
    // OpenSSH cannot be given a password without an account, so its SFTP program runs behind ssh2's server.
    const key = ssh2.utils.generateKeyPairSync("ecdsa", { bits: 256 });
    const plain = new ssh2.Server({ hostKeys: [key.private] }, (client) => {
      client
        .on("error", () => undefined)
        .on("authentication", (login) =>
          login.password === "p&ss word" ? login.accept() : login.reject(["password"]),
        );
      client.on("session", (accept) =>
        accept().on("subsystem", (open) => {
          const program = spawn("/usr/lib/openssh/sftp-server", ["-d", server.root, "-P", "posix-rename,fsync"]);
          const channel = open();
          channel.pipe(program.stdin);
          program.stdout.pipe(channel);
          client.on("close", () => program.kill());
        }),
      );
    });
    await new Promise((resolve) => plain.listen(0, "127.0.0.1", resolve));
    try {
      const { port } = plain.address();
      flows.write({ known: `[127.0.0.1]:${port} ${key.public}` });
      const send = await flows.through(
        to(`sftp://partner@127.0.0.1:${port}/plain?password=RAW(p&ss word)&knownHostsFile=known&fileName=a.txt`),
      );
      for (const body of ["old", "new"]) await send(body);
      expect([readdirSync(remote("plain")), readFileSync(remote("plain/a.txt"), "utf8")]).to.deep.equal([
        ["a.txt"],
        "new",
      ]);
    } finally {
      plain.close();
    }
  });

  it("waits out a server that goes away in mid-work, and loses nothing", async () => {
    const names = Array.from({ length: 60 }, (_, index) => `${index}.txt`);
    flows.write(Object.fromEntries(names.map((name) => [`outgoing/${name}`, name])));
    await flows.deploy(
      route(`file:outgoing?${QUICK}&maxAttempts=1&delete=true`, to(at("relay", "forceWrites=true"))),
      route(at("relay", `${QUICK}&maxAttempts=1&delete=true&readLockOrphanAge=2s`), to("file:returned")),
    );
    await until(() => flows.list("returned").length > 3);
    await server.stop();
    flows.write({ "outgoing/late.txt": "late.txt" });
    await until(async () =>
      (await flows.box.exec("bundle:diag")).includes(`The SFTP server ${server.url} cannot be reached`),
    );
    await server.start();
    await until(
      () => flows.list("returned").filter((name) => name.endsWith(".txt")).length === 61,
      "every file to return",
      60_000,
    );
    for (const name of names) expect(flows.read(`returned/${name}`)).to.equal(name);
    expect(await flows.box.exec("file:parked")).to.equal("No file is parked.");
  });
});
