import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { text } from "node:stream/consumers";
import { expect } from "chai";
import { makeCertificate } from "../../support/certificates.ts";
import { textOf, useSynapse } from "../../support/synapse.ts";

const LOGINS = {
  "/v1/auth/approle/login": '{"role_id":"shop","secret_id":"Role-Secret-1!"}',
  "/v1/auth/ldap/login/ann": '{"password":"Ldap-Secret-1!"}',
};

/** Answers as the vault's API documentation says for logins and the key/value engine. */
function startVault(create = createServer) {
  const vault = { secrets: {}, reads: [], logins: 0, token: "none", sealed: false };
  vault.server = create(async (request, response) => {
    const answer = (status, content) => response.writeHead(status).end(JSON.stringify(content));
    const body = await text(request);
    if (vault.sealed) return answer(503, { errors: ["Vault is sealed"] });
    if (vault.active) return response.writeHead(307, { location: vault.active + request.url }).end();
    if (request.url.includes("/login")) {
      if (body !== LOGINS[request.url]) return answer(400, { errors: ["invalid"] });
      vault.token = `hvs.${++vault.logins}`;
      return answer(200, { auth: { client_token: vault.token, lease_duration: 60 } });
    }
    if (request.headers["x-vault-token"] !== vault.token) return answer(403, { errors: ["permission denied"] });
    if (request.url === "/v1/auth/token/lookup-self") return answer(200, { data: { ttl: 60 } });
    if (request.url.endsWith("/closed")) return answer(403, { errors: ["permission denied"] });
    const name = `${request.headers["x-vault-namespace"]} ${request.url}`;
    vault.reads.push(name);
    const data = vault.secrets[name];
    if (data && !request.url.includes("/data/")) return answer(200, { data, lease_duration: 3600 });
    return data ? answer(200, { data: { data, metadata: { version: 1 } } }) : answer(404, { errors: [] });
  });
  return new Promise((resolve) => vault.server.listen(0, "127.0.0.1", () => resolve(vault)));
}

describe("HashiCorp's vault in Synapse", () => {
  let vault;
  const synapse = useSynapse(async () => {
    vault = await startVault();
    const address = `http://127.0.0.1:${vault.server.address().port}`;
    const settings = `address = ${address}\nroleId = shop\nsecretId = Role-Secret-1!\nnamespace = eu\n`;
    return { etc: { "hashicorp-vault.cfg": settings } };
  });
  beforeEach(() => {
    vault.reads = [];
    vault.sealed = false;
    vault.secrets = {
      "eu /v1/secret/data/shop": { password: "Tr0ub4dor&3!", next: "secret/bank" },
      "eu /v1/secret/data/bank": { pin: 4711 },
      "us /v1/secret/data/shop": { password: "elsewhere!" },
    };
  });
  after(() => vault.server.close());

  it("reads secrets in both languages, with computed paths, once for many messages, and masks them", async () => {
    const password = "hashicorp:vault-lookup('secret/shop', 'password')";
    const values = textOf(
      password,
      "${hashicorp-vault('us', 'secret/' + payload.name, 'password')}",
      "hashicorp:vault-lookup(hashicorp:vault-lookup('secret/shop', 'next'), 'pin')",
    );
    await synapse.mediate(
      `<log level="custom"><property name="seen" expression="${password}"/></log>${values}<respond/>`,
    );
    const replies = await Promise.all([1, 2, 3].map(() => synapse.send('{"name":"shop"}')));
    expect(replies.map((reply) => reply.text)).to.eql(Array(3).fill("Tr0ub4dor&3!|elsewhere!|4711"));
    expect(vault.reads).to.have.length(4);
    expect(synapse.box.logged().join("\n")).to.include("seen = ********").and.not.include("Tr0ub4dor");
  });

  it("logs in again after expiry, and keeps a message's path among the secrets", async () => {
    await synapse.mediate(`${textOf("${hashicorp-vault('secret/' + payload.name, 'pin')}")}<respond/>`);
    expect((await synapse.send('{"name":"lacking"}')).text).to.equal("");
    expect(synapse.box.logged().join("\n")).to.include('no field "pin" at secret/lacking');
    vault.token = "expired";
    expect((await synapse.send('{"name":"bank"}')).text).to.equal("4711");
    expect((await synapse.send('{"name":"../../sys/mounts"}')).status).to.equal(500);
    expect(vault.reads).to.eql(["eu /v1/secret/data/lacking", "eu /v1/secret/data/bank"]);
    const { logins } = vault;
    expect((await synapse.send('{"name":"closed"}')).status).to.be.at.least(500);
    expect(synapse.box.logged().join("\n")).to.include("does not give secret/closed: HTTP 403: permission denied");
    expect(vault.logins).to.equal(logins);
  });

  it("follows an edit of its settings, and a restart of the bundle", async () => {
    await synapse.mediate(`${textOf("hashicorp:vault-lookup('secret/shop', 'password')")}<respond/>`);
    expect((await synapse.send("{}")).text).to.equal("Tr0ub4dor&3!");
    const { config } = synapse.box.container;
    await config.set("hashicorp-vault", { namespace: "us", cacheableDuration: "0" });
    expect((await synapse.send("{}")).text).to.equal("elsewhere!");
    await synapse.box.exec("bundle:restart synapse.xml");
    expect((await synapse.send("{}")).text).to.equal("elsewhere!");
    await config.set("hashicorp-vault", { namespace: "eu" });
  });

  it("fails while the vault is sealed, and recovers", async () => {
    await synapse.mediate(`${textOf("hashicorp:vault-lookup('secret/bank', 'pin')")}<respond/>`);
    vault.sealed = true;
    expect((await synapse.send("{}")).status).to.be.at.least(500);
    expect(synapse.box.logged().join("\n")).to.match(/The vault at .* 503: Vault is sealed/);
    vault.sealed = false;
    expect((await synapse.send("{}")).text).to.equal("4711");
  });

  it("logs in with LDAP over TLS, reads version 1 at the active node, and trusts no other certificate", async () => {
    const certificate = makeCertificate();
    const { key, cert, pem, certFile } = certificate;
    const secure = (handler) => createTlsServer({ key, cert, ca: cert, requestCert: true }, handler);
    const [standby, active] = await Promise.all([startVault(secure), startVault(secure)]);
    const urlOf = ({ server }, scheme = "https") => `${scheme}://127.0.0.1:${server.address().port}`;
    standby.active = urlOf(active);
    active.secrets["eu /v1/kv/bank"] = { pin: "Pin-0815!" };
    const { config } = synapse.box.container;
    try {
      await synapse.mediate(`${textOf("hashicorp:vault-lookup('kv/bank', 'pin')")}<respond/>`);
      await config.set("hashicorp-vault", {
        address: urlOf(standby),
        roleId: "",
        ldapUsername: "ann",
        ldapPassword: "Ldap-Secret-1!",
        engineVersion: "1",
        cacheableDuration: "0",
        certificate: pem,
      });
      expect((await synapse.send("{}")).status).to.be.at.least(500);
      expect(synapse.box.logged().join("\n")).to.match(/The vault at .*self-signed/);
      await config.set("hashicorp-vault", { trust: certFile });
      expect((await synapse.send("{}")).text).to.equal("Pin-0815!");
      standby.active = urlOf(vault, "http");
      vault.token = active.token;
      expect((await synapse.send("{}")).status).to.be.at.least(500);
      expect(vault.reads).to.eql([]);
    } finally {
      for (const { server } of [standby, active]) server.close();
    }
  });
});
