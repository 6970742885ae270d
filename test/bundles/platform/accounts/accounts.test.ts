import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { Throttle } from "../../../../bundles/platform/accounts/throttle.ts";
import { rejection } from "../../../support/index.ts";

const KEY = Buffer.concat([Buffer.from("\0\0\0\x0bssh-ed25519\0\0\0\x20"), Buffer.alloc(32, 7)]);
const queue = (name) => ({ kind: "queue", name });

describe("accounts", () => {
  let box;
  let accounts;
  async function start(etc) {
    box = await startContainer({ features: ["accounts"], etc });
    accounts = box.container.services.get("serai.Accounts");
  }
  const signIn = (name, password) => accounts.signIn(name, password, "127.0.0.1");
  const failure = async (line) => (await rejection(box.exec(line))).message;
  afterEach(() => box?.stop());

  it("ships none, and stores a salted hash in a file that only its owner reads", async () => {
    await start();
    expect(accounts.exist).to.equal(false);
    await box.exec("jaas:user-add --roles operator ana@example.com pässword; echo pässword | jaas:useradd bo");
    const path = join(box.home, "etc/users.cfg");
    const written = readFileSync(path, "utf8");
    expect([
      statSync(path).mode & 0o777,
      new Set(written.match(/scrypt.*/g)).size,
      written.includes("ssword\n"),
    ]).to.deep.equal([0o600, 2, false]);
    expect(await signIn("ana@example.com", "pässword".normalize("NFD"))).to.deep.include({
      name: "ana@example.com",
      role: "operator",
    });
    expect((await signIn("bo", "pässword")).role).to.equal(undefined);
    expect([
      await signIn("bo", "other"),
      await signIn("nobody", ""),
      await signIn("bo", /scrypt.*/.exec(written)[0]),
    ]).to.deep.equal([undefined, undefined, undefined]);
    expect(await box.exec("config:list; jaas:users; log:display"))
      .to.include("ana@example.com")
      .and.not.match(/scrypt|pässword/);
  });

  it("holds edits back after jaas:manage, until jaas:update or jaas:cancel", async () => {
    await start();
    await box.exec("jaas:manage --realm karaf; jaas:useradd ana pw; jaas:roleadd ana admin");
    expect([accounts.exist, await box.exec("jaas:pending")]).to.satisfy(
      ([exist, pending]) => !exist && pending.includes("add role admin to ana"),
    );
    await box.exec("jaas:update; jaas:realm-manage; jaas:user-delete ana; jaas:cancel");
    expect((await signIn("ana", "pw")).role).to.equal("admin");
  });

  it("applies edits of roles, groups and passwords to those who are signed in", async () => {
    await start();
    await box.exec("jaas:user-add ana pw; jaas:role-add ana viewer");
    const ana = await signIn("ana", "pw");
    await box.exec("jaas:group-add ana ops; jaas:group-role-add ops admin");
    expect(ana.role).to.equal("admin");
    await box.exec("jaas:group-delete ana ops");
    expect([ana.role, ana.may("read", queue("a"))]).to.deep.equal(["viewer", false]);
    await box.exec("jaas:user-add ana new");
    expect([ana.valid, ana.role, (await signIn("ana", "new")).role]).to.deep.equal([false, undefined, "viewer"]);
    expect(await failure("jaas:role-add anna admin")).to.include('Did you mean "ana"?');
    await box.exec("jaas:userdel ana");
    expect(accounts.exist).to.equal(false);
  });

  it("knows SSH keys and access keys", async () => {
    await start();
    await box.exec(`jaas:user-add --key-only ana; jaas:key-add ana ssh-ed25519 ${KEY.toString("base64")} ana@laptop`);
    const { accessKeyId, secretAccessKey } = JSON.parse(await box.exec("jaas:access-key-create ana --json"));
    const byKey = accounts.withPublicKey("ana", KEY);
    const signed = (secret) => accounts.withAccessKey(accessKeyId, (known) => known === secret, "127.0.0.1");
    expect([byKey.name, (await signed(secretAccessKey)).name]).to.deep.equal(["ana", "ana"]);
    expect([accounts.withPublicKey("ana", KEY.subarray(1)), await signed("x"), await signIn("ana", "")]).to.deep.equal([
      undefined,
      undefined,
      undefined,
    ]);
    expect(await box.exec("config:list")).not.to.include(secretAccessKey);
    await box.exec("jaas:key-delete ana; jaas:access-key-delete ana");
    expect([byKey.valid, await signed(secretAccessKey)]).to.deep.equal([false, undefined]);
  });

  it("takes accounts from secrets and the environment, and never writes them out", async () => {
    process.env.TEST_ADMIN_PASSWORD = "from-the-environment";
    await start({
      "users.cfg":
        "user.root.password = ${env:TEST_ADMIN_PASSWORD}\nuser.shut.password = ${env:TEST_UNSET:-}\ninclude = ${secret:realm}\n",
      realm: "user.app.password = from-a-secret\nuser.app.roles = a, b\n",
    });
    await box.exec("jaas:role-add root admin");
    expect([
      (await signIn("root", "from-the-environment")).role,
      (await signIn("app", "from-a-secret")).roles,
    ]).to.deep.equal(["admin", ["a", "b"]]);
    expect(await signIn("shut", "")).to.equal(undefined);
    expect(readFileSync(join(box.home, "etc/users.cfg"), "utf8")).not.to.include("from-");
    expect(await failure("jaas:user-delete app")).to.include('comes from the "include"');
    await box.exec("jaas:role-add app c");
    expect((await signIn("app", "from-a-secret")).roles).to.deep.equal(["a", "b", "c"]);
  });

  it("allows only what is granted once anything is, and no wildcard that reaches further", async () => {
    await start({ "users.cfg": "user.app.password = pw\nuser.app.roles = orders\n" });
    const app = await signIn("app", "pw");
    expect(app.may("write", queue("anything"))).to.equal(true);
    await box.exec('jaas:right-add orders read "queue://orders.>"; jaas:right-add everyone deny orders.vip.*');
    const readable = ["orders", "orders.eu", "orders.*", "orders.>", "orders.vip.1", "bills", ">"].filter((name) =>
      app.may("read", queue(name)),
    );
    expect(readable).to.deep.equal(["orders", "orders.eu", "orders.*"]);
    expect([
      app.may("write", queue("orders")),
      app.may("read", { kind: "topic", name: "orders" }),
      app.mayPartly("read", queue(">")),
    ]).to.deep.equal([false, false, true]);
    expect(await failure("jaas:right-add orders read orders*")).to.include("whole segment");
  });

  it("names the line of a mistake", async () => {
    await start({ "users.cfg": "# Accounts\nuser.ana.password = pw\n" });
    for (const key of ["user.ana.role", "user.ana.accessKeyId", "include"]) {
      expect((await rejection(box.container.config.set("users", { [key]: "x" }))).at).to.include({
        file: "etc/users.cfg",
        line: 3,
      });
    }
  });

  it("edits the very lines of a file that spells them in another letter case", async () => {
    await start({
      "users.cfg": "user.ana.Password = pw\nUser.ana.ROLES = Admin, ｖｉｅｗｅｒ.\nrole.Viewer.Read = a, b\n",
    });
    await box.exec("jaas:role-delete ana admin; jaas:right-delete viewer read a; jaas:user-add ana new");
    const ana = await signIn("ana", "new");
    expect([ana.roles, ana.may("read", queue("a")), ana.may("read", queue("b"))]).to.deep.equal([
      ["viewer"],
      false,
      true,
    ]);
    await box.exec("jaas:user-delete ana");
    expect([ana.valid, readFileSync(join(box.home, "etc/users.cfg"), "utf8")]).to.deep.equal([
      false,
      "role.Viewer.Read = b\n",
    ]);
  });

  for (const [lines, cause] of [
    ["role.everyone.deny = a\nrole.everyone.deny = b", "is set in line 1 too"],
    ["role.everyone.deny = a\nrole.Everyone.Deny = b", "is set twice"],
    ["#\ninclude = role.everyone.deny = a\\nrole.everyone.deny = b", "is set twice"],
    ["group.shops.roles = viewer\nuser.bo.groups = shopz", 'Did you mean "shops"?'],
  ])
    it(`refuses a line that would lose a restriction: ${JSON.stringify(lines)}`, async () => {
      await start({ "users.cfg": lines });
      expect(await box.exec("bundle:diag"))
        .to.include("etc/users.cfg:2")
        .and.include(cause);
    });

  it("says that Karaf's users.properties is not read", async () => {
    await start({ "users.properties": "karaf = karaf,admin\n" });
    expect(await box.exec("bundle:diag")).to.include("etc/users.properties is not read");
  });

  it("refuses a faulty edit and keeps the accounts", async () => {
    await start({ "users.cfg": "user.ana.password = pw\n" });
    expect((await rejection(box.container.config.set("users", { "user.ana.role": "admin" }))).message).to.include(
      'Did you mean "roles"?',
    );
    const slips = [
      ["role.everyone.deny", "payroll # not for all", "comment"],
      ["role.everyone.deny", '"payroll"', "quotes"],
      ["role.everyone.deny", "topic://vault/#", "MQTT"],
      ["user.ana.roles", "admin operator", "commas"],
      ["user.Ana.roles", "admin", "letter case"],
    ];
    for (const [key, value, cause] of slips)
      expect((await rejection(box.container.config.set("users", { [key]: value }))).message).to.include(cause);
    expect((await signIn("ana", "pw")).roles).to.deep.equal([]);
    await box.container.config.set("users", { "user.ana.roles": "Admin" });
    expect((await signIn("ana", "pw")).role).to.equal("admin");
  });
});

describe("slowing of failed sign-ins", () => {
  it("checks few of many parallel guesses, and holds up no other key", async () => {
    const throttle = new Throttle();
    let checked = 0;
    const guesses = Array.from({ length: 1000 }, () => throttle.attempt("ana", () => ++checked < 0));
    await guesses[900];
    expect(await Promise.all(Array.from({ length: 100 }, () => throttle.attempt("bo", () => true)))).not.to.include(
      false,
    );
    expect(checked).to.be.below(18);
  });
});
