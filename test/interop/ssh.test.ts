import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { freePort, rejection, temporaryFolder, until } from "../support/index.ts";
import { openTerminal } from "./peers/tmux.ts";

describe("the shell over OpenSSH's client", () => {
  const folder = temporaryFolder({ askpass: '#!/bin/sh\necho "$PASSWORD"\n' });
  const keygen = (name, type, passphrase = "") => {
    execFileSync("ssh-keygen", ["-q", "-t", type, "-N", passphrase, "-C", "", "-f", join(folder, name)]);
    return readFileSync(join(folder, `${name}.pub`), "utf8").trim();
  };
  let box;
  let port;
  const trust = (hostKey) => writeFileSync(join(folder, "known_hosts"), `[127.0.0.1]:${port} ${hostKey}\n`);
  const info = async () => JSON.parse(await box.exec("ssh:info --json"));
  const words = (user, key) => [
    "-F",
    "/dev/null",
    "-p",
    String(port),
    "-o",
    `UserKnownHostsFile=${folder}/known_hosts`,
    "-o",
    "StrictHostKeyChecking=yes",
    "-o",
    "IdentityAgent=none",
    ...(key
      ? ["-i", join(folder, key), "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes"]
      : ["-o", "PubkeyAuthentication=no"]),
    `${user}@127.0.0.1`,
  ];
  const launch = (user, { key, password, input, flags = [] }, ...command) => {
    const env = {
      ...process.env,
      PASSWORD: password,
      SSH_ASKPASS: join(folder, "askpass"),
      SSH_ASKPASS_REQUIRE: "force",
    };
    const running = {
      child: spawn("ssh", [...flags, ...words(user, key), ...command], { env }),
      stdout: "",
      stderr: "",
    };
    for (const name of ["stdout", "stderr"])
      running.child[name].setEncoding("utf8").on("data", (text) => {
        running[name] += text;
      });
    running.child.stdin.on("error", () => undefined).end(input);
    return Object.assign(running, {
      finished: once(running.child, "close").then(([code]) => ({
        code,
        stdout: running.stdout,
        stderr: running.stderr,
      })),
    });
  };
  const ssh = (...how) => launch(...how).finished;
  const ana = { key: "ed25519" };
  const log = () => readFileSync(join(box.home, "data/log/serai.log"), "utf8");

  before(async () => {
    chmodSync(join(folder, "askpass"), 0o755);
    port = await freePort();
    const users = [
      "user.ana.roles = admin",
      `user.ana.publicKeys = ${["ed25519", "ecdsa", "rsa"].map((type) => keygen(type, type)).join(", ")}`,
      "user.vic.roles = viewer",
      "user.vic.password = looks only",
      "user.shop.password = sends only",
      "user.shop.roles = shop",
    ];
    box = await startContainer({
      features: ["ssh"],
      etc: { "ssh.cfg": `port = ${port}\n`, "users.cfg": users.join("\n") },
    });
    trust((await info()).hostKey);
  });
  after(() => box.stop());

  it("runs a command for each kind of key, and gives its output and exit status", async () => {
    for (const key of ["ed25519", "ecdsa", "rsa"])
      expect(await ssh("ana", { key }, "echo é $USER")).to.eql({ code: 0, stdout: "é ana\n", stderr: "" });
    const failed = await ssh("ana", ana, "echo before; bundle:lst");
    expect(failed).to.include({ code: 1, stdout: "before\n" });
    expect(failed.stderr).to.include("bundle:list");
  });

  it("runs a script from its input up to the first failure, and carries a long output whole", async () => {
    expect(await ssh("ana", { ...ana, flags: ["-T"], input: "echo one\nnonsense\necho two\n" })).to.include({
      code: 1,
      stdout: "one\n",
    });
    const lines = Array.from({ length: 300_000 }, (_, index) => `line ${index}\n`).join("");
    writeFileSync(join(box.home, "long.txt"), lines);
    const { code, stdout } = await ssh("ana", ana, "cat long.txt");
    expect([code, stdout.length, stdout === lines]).to.eql([0, lines.length, true]);
    expect((await ssh("ana", { ...ana, flags: ["-T"], input: lines })).stderr).to.include("1 MB at most");
  });

  it("holds a viewer to its role, and logs who changed what", async () => {
    const vic = { password: "looks only" };
    expect((await ssh("vic", vic, "bundle:list")).code).to.equal(0);
    for (const line of ["bundle:stop 1", "cat etc/users.cfg", "echo x > x.txt", "system:backup"]) {
      const { code, stderr } = await ssh("vic", vic, line);
      expect([line, code, stderr.includes("ROLE_REQUIRED")]).to.eql([line, 1, true]);
    }
    await ssh("ana", ana, "log:set DEBUG example");
    await until(() => /ana ran: log:set/.test(log()));
  });

  it("refuses a wrong password, a stranger's key, an account without a shell role, and forwarding", async () => {
    keygen("stranger", "ed25519");
    for (const [user, how] of [
      ["vic", { password: "wrong" }],
      ["ana", { key: "stranger" }],
      ["vic", ana],
      ["shop", { password: "sends only" }],
    ]) {
      const { code, stdout, stderr } = await ssh(user, how, "echo in");
      expect([code, stdout, stderr.includes("Permission denied")]).to.eql([255, "", true]);
    }
    await until(
      () => /Failed sign-in as "vic" from 127\.0\.0\.1/.test(log()) && /shop from 127\.0\.0\.1 is refused/.test(log()),
    );
    expect((await ssh("ana", { ...ana, flags: ["-W", `127.0.0.1:${port}`] })).stderr).to.include("open failed");
  });

  it("ends a stream when its client leaves, and a connection when its account changes", async () => {
    await box.deploy(
      "waiter.ts",
      `import { Command } from "caravanserai";
      export function start(ctx) {
        const run = (_values, { signal }) => new Promise((resolve) => { ctx.log.info("waiting"); signal.onabort = () => resolve(ctx.log.info("called off")); });
        ctx.services.register(Command, { name: "test:wait", summary: "Waits.", role: "viewer", run });
      }`,
    );
    const leaver = launch("ana", ana, "test:wait");
    await until(() => log().includes("waiting"));
    leaver.child.kill("SIGKILL");
    await until(() => log().includes("called off"));
    const watcher = launch("vic", { password: "looks only" }, "log:tail");
    await until(() => watcher.stdout.includes("called off"));
    await box.exec("jaas:user-delete vic");
    expect((await watcher.finished).code).to.equal(255);
  });

  it("completes, interrupts and leaves in a real terminal", async () => {
    const terminal = openTerminal(folder);
    try {
      terminal.enter(`ssh ${words("ana", "ed25519").join(" ")}; echo "status $?"`);
      await terminal.shows(/serai@ana>$/);
      terminal.type("system:vers");
      terminal.press("Tab");
      await terminal.shows(/serai@ana> system:version$/);
      terminal.press("Enter");
      await terminal.shows(/^\d+\.\d+\.\d+\nserai@ana>$/m);
      terminal.enter("log:tail");
      await terminal.shows(/ana signed in/);
      terminal.press("C-c");
      await terminal.shows(/\^C\nserai@ana>$/);
      expect(await terminal.run("echo still here")).to.equal("still here");
      terminal.press("C-d");
      await terminal.shows(/status 0\nsh>$/);
      terminal.enter(`ssh -t ${words("ana", "ed25519").join(" ")} log:tail; echo "status $?"`);
      await terminal.shows(/ana signed in/);
      terminal.press("C-c");
      await terminal.shows(/status 130\nsh>$/);
    } finally {
      terminal.close();
    }
  });

  it("keeps its host key to itself and over a restart, and takes one that is configured", async () => {
    const { hostKey, fingerprint } = await info();
    expect(execFileSync("ssh-keygen", ["-l", "-f", join(folder, "known_hosts")], { encoding: "utf8" })).to.include(
      ` ${fingerprint} `,
    );
    const stored = execFileSync("find", [join(box.home, "data"), "-name", "host-key"], { encoding: "utf8" }).trim();
    expect(statSync(stored).mode & 0o777).to.equal(0o600);
    await box.exec("bundle:restart -f @caravanserai/ssh");
    expect((await info()).hostKey).to.equal(hostKey);
    trust(keygen("host", "ecdsa", "a passphrase"));
    expect(
      (await rejection(box.container.config.set("ssh", { hostKey: join(folder, "host.pub") }))).message,
    ).to.include("it is a public key");
    await box.container.config.set("ssh", {
      hostKey: join(folder, "host"),
      hostKeyPassword: "a passphrase",
      passwords: "false",
    });
    expect((await ssh("ana", ana, "echo in")).stdout).to.equal("in\n");
    expect((await ssh("shop", { password: "sends only" }, "echo in")).stderr).to.include(
      "Permission denied (publickey).",
    );
  });
});
