import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "chai";
import { bodies, send } from "../../bundles/components/camel-jms/support.ts";
import { keyStoreOf, makeCertificate } from "../../support/certificates.ts";
import { rejection, until } from "../../support/index.ts";

export function security(at) {
  const trust = () => `sslTruststoreLocation=${at.kafka.certificate.certFile}`;
  const sasl = (options) => `brokers=${at.kafka.saslBrokers}&${trust()}&${options}`;
  const mutual = (options) => `brokers=${at.kafka.mutualBrokers}&${trust()}&${options}`;
  const jaas = (module, password = at.kafka.password) =>
    `saslJaasConfig=RAW(org.apache.kafka.common.security.${module}LoginModule required username="${at.kafka.user}" password='${password}';)`;
  const keyStore = () => {
    const path = join(at.kafka.certificate.folder, "client.p12");
    writeFileSync(path, keyStoreOf(at.kafka.certificate, "store-secret"));
    return `sslKeystoreLocation=${path}&sslKeystorePassword=store-secret`;
  };
  const javaStores = () => {
    const { folder, certFile } = at.kafka.certificate;
    const [identity, trusted] = ["client.jks", "trust.jks"].map((name) => join(folder, name));
    const keytool = (line) =>
      execFileSync("keytool", ["-J-XX:TieredStopAtLevel=1", "-noprompt", ...line.split(" ")], {
        cwd: folder,
        stdio: "pipe",
      });
    if (!existsSync(identity)) {
      keyStore();
      keytool(
        "-importkeystore -srckeystore client.p12 -srcstorepass store-secret -destkeystore client.jks -deststoretype jks -deststorepass jks-secret",
      );
      keytool(`-importcert -file ${basename(certFile)} -keystore trust.jks -storetype jks -storepass trust-secret`);
    }
    return `brokers=${at.kafka.mutualBrokers}&sslKeystoreLocation=${identity}&sslKeystorePassword=jks-secret&sslKeyPassword=store-secret&sslTruststoreLocation=${trusted}&sslTruststorePassword=trust-secret`;
  };
  const reading = (uri) => at.deploy(`from(${JSON.stringify(uri)}).to("mock:out")`);

  for (const [name, options] of Object.entries({
    plain: () => sasl(`securityProtocol=SASL_SSL&${jaas("plain.Plain")}`),
    scram256: () => sasl(`securityProtocol=SASL_SSL&saslMechanism=SCRAM-SHA-256&${jaas("scram.Scram")}`),
    scram512: () => sasl(`saslAuthType=SCRAM_SHA_512&saslUsername=${at.kafka.user}&saslPassword=${at.kafka.password}`),
    pem: () => mutual(`securityProtocol=SSL&sslKeystoreLocation=${at.kafka.certificate.pem}`),
    pkcs12: () => mutual(keyStore()),
    jks: javaStores,
  })) {
    it(`sends and consumes over TLS, with ${name}`, async () => {
      await send(at.box, `kafka:${name}?${options()}`, "v");
      await reading(`kafka:${name}?${options()}`);
      expect(await bodies(at.box, "out", 1)).to.eql(["v"]);
    });
  }

  it("says that a login was refused, and shows no password", async () => {
    const uri = `kafka:first?${sasl(jaas("plain.Plain", "wrong-secret"))}`;
    await reading(uri);
    await until(async () => (await at.diag()).includes("Invalid username or password"));
    const failure = await rejection(send(at.box, uri, "v"));
    expect(failure.message).to.include("Invalid username or password");
    const shown = await Promise.all(
      ["bundle:diag", "camel:route-list", "log:display"].map((line) => at.box.exec(line)),
    );
    expect(shown.join() + failure.message).to.not.include("wrong-secret");
  });

  it("trusts no broker that its authorities have not signed", async () => {
    const uri = `kafka:first?brokers=${at.kafka.mutualBrokers}&sslTruststoreLocation=${makeCertificate("other").certFile}`;
    expect((await rejection(send(at.box, uri, "v"))).message).to.match(/self.signed certificate/);
  });
}
