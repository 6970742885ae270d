import { generateKeyPairSync, randomBytes } from "node:crypto";
import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";
import { startSftpServer } from "../../../support/sftp.ts";

describe("sftp: and partners' odd servers", () => {
  const flows = useFlows();
  let server;
  afterEach(() => server.stop());
  const upload = async (options, body = "new") =>
    (await flows.through(to(`${server.uri}&${options}`)))(body, { CamelFileName: "a.txt" });

  it("reads each file to its end, whatever is listed for it", async () => {
    const content = randomBytes(200_000);
    const listed = { none: {}, zero: { size: 0 }, short: { size: 32_000 }, long: { size: 900_000 } };
    const files = new Map(Object.keys(listed).map((name) => [name, content]));
    server = await startSftpServer(files, { attributes: (name) => listed[name] ?? {} });
    await flows.deploy(route(`${server.uri}&password=made-up&${QUICK}&delete=true`, to("file:whole")));
    await until(() => files.size === 0);
    for (const name of Object.keys(listed))
      expect(flows.read(`whole/${name}`, null).equals(content), name).to.equal(true);
  });

  it("says why it leaves a file whose name is not in UTF-8", async () => {
    server = await startSftpServer(new Map(), { listedOnly: ["K\uFFFDln.csv"] });
    await flows.deploy(route(`${server.uri}&password=made-up&${QUICK}`, to("mock:none")));
    const diagnosis = await until(async () => /.*ln\.csv.*/.exec(await flows.box.exec("bundle:diag")));
    expect(diagnosis[0]).to.contain("its name is not in UTF-8");
  });

  it("logs in with each kind of PKCS #8 key, locked or not", async () => {
    const files = new Map();
    server = await startSftpServer(files, { checksKey: true });
    for (const [type, settings] of [["rsa", { modulusLength: 2048 }], ["ec", { namedCurve: "P-256" }], ["ed25519"]]) {
      const { privateKey } = generateKeyPairSync(type, settings);
      const form = { type: "pkcs8", format: "pem" };
      const locked = privateKey.export({ ...form, cipher: "aes-256-cbc", passphrase: "made-up" });
      flows.write({ [`${type}.pem`]: privateKey.export(form), [`${type}-locked.pem`]: locked });
      await upload(`privateKeyFile=${type}.pem`, type);
      expect(String(files.get("a.txt"))).to.equal(type);
      await upload(`privateKeyFile=${type}-locked.pem&privateKeyPassphrase=made-up`, "locked");
      expect(String(files.get("a.txt"))).to.equal("locked");
    }
    expect((await rejection(upload("privateKeyFile=ec-locked.pem"))).message).to.contain("privateKeyPassphrase");
  });

  it("offers old algorithms only when they are named, and names the options", async () => {
    const files = new Map();
    server = await startSftpServer(files, {
      algorithms: { kex: ["diffie-hellman-group14-sha1"], cipher: ["aes128-cbc"] },
    });
    expect((await rejection(upload("password=made-up"))).message).to.contain("keyExchangeProtocols");
    expect((await rejection(upload("password=made-up&ciphers=rot13"))).message).to.contain("nothing that is supported");
    await upload("password=made-up&keyExchangeProtocols=diffie-hellman-group14-sha1&ciphers=rot13,aes128-cbc");
    expect(String(files.get("a.txt"))).to.equal("new");
  });

  it("writes in place where renaming is not allowed, and names that remedy", async () => {
    const files = new Map([["a.txt", Buffer.from("old, and longer")]]);
    server = await startSftpServer(files, { mayRename: false });
    expect((await rejection(upload("password=made-up"))).hint).to.contain("writeInPlace=true");
    await upload("password=made-up&writeInPlace=true");
    expect([...files].map(([name, bytes]) => [name, String(bytes)])).to.deep.equal([["a.txt", "new"]]);
  });
});
