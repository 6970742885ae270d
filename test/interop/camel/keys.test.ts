// What jasypt and Camel encrypt and sign opens here, and the other way round. Java writes the key stores.
import { createPrivateKey, generateKeyPairSync, randomBytes } from "node:crypto";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { bean, blueprint, context, spring } from "../../bundles/engine/camel-xml/files.ts";
import { makeCertificate } from "../../support/certificates.ts";
import { freePort, rejection, temporaryFolder, until } from "../../support/index.ts";
import { route, to } from "../../support/route-xml.ts";
import { element } from "./cases/writing.ts";
import { askJava } from "./peer.ts";

const TEXT = "Grüße & ${more} {{than}} one block";
const SECRETS = [
  { algorithm: "PBEWithMD5AndDES" },
  { algorithm: "PBEWithMD5AndDES", iv: true, output: "hexadecimal", iterations: 7 },
  { algorithm: "PBEWithMD5AndDES", unsalted: true },
  { algorithm: "PBEWithMD5AndTripleDES" },
  { algorithm: "PBEWithSHA1AndDESede" },
  { algorithm: "PBEWITHHMACSHA512ANDAES_256", iv: true },
  { algorithm: "PBEWithHmacSHA1AndAES_128", iv: true },
  { algorithm: "PBEWITHSHA256AND256BITAES-CBC-BC" },
  { algorithm: "PBEWITHSHAAND192BITAES-CBC-BC" },
].map((secret) => ({ output: "base64", iterations: 1000, ...secret }));
const cipher = (algorithm, keyLength, ivLength, more) => ({
  algorithm,
  key: randomBytes(keyLength).toString("base64"),
  iv: ivLength ? randomBytes(ivLength).toString("base64") : undefined,
  ...more,
});
const CIPHERS = [
  cipher("AES", 16),
  cipher("DES", 8),
  cipher("DES/CBC/PKCS5Padding", 8, 8, { mac: "none" }),
  cipher("DESede/CBC/PKCS5Padding", 24, 8, { inline: true, mac: "HmacMD5" }),
  cipher("DES/CFB8/NoPadding", 8, 8),
  cipher("AES/CBC/PKCS5Padding", 32, 16, { inline: true, mac: "HmacSHA256" }),
  cipher("AES/CTR/NoPadding", 24, 16),
  cipher("AES/CFB/NoPadding", 16, 16),
  cipher("AES/OFB/NoPadding", 16, 16),
  cipher("AES/GCM/NoPadding", 16, 12, { mac: "none" }),
];
const SIGNATURES = [
  ["SHA256withRSA", "RSA", { modulusLength: 2048 }],
  ["SHA1withDSA", "DSA", { modulusLength: 1024, divisorLength: 160 }],
  ["SHA384withECDSA", "EC", { namedCurve: "P-384" }],
].map(([algorithm, kind, options]) => ({ algorithm, kind, ...generateKeyPairSync(kind.toLowerCase(), options) }));

const bytesOf = (base64) =>
  `<list>${[...Buffer.from(base64, "base64")].map((byte) => `<value>${byte}</value>`).join("")}</list>`;
const made = (id, className, ...given) =>
  `<bean id="${id}" class="${className}">${given.map((value) => `<constructor-arg>${value}</constructor-arg>`).join("")}</bean>`;
const value = (text) => `<value>${text}</value>`;

const encryptorOf = ({ algorithm, iv, unsalted, output, iterations }, id) =>
  bean(id, "org.jasypt.encryption.pbe.StandardPBEStringEncryptor", {
    password: "master",
    algorithm,
    stringOutputType: output,
    keyObtentionIterations: iterations,
    ...(iv && { ivGenerator: '<bean class="org.jasypt.iv.RandomIvGenerator"/>' }),
    ...(unsalted && { saltGenerator: '<bean class="org.jasypt.salt.ZeroSaltGenerator"/>' }),
  });

function cipherBeans({ algorithm, key, iv }, index) {
  const vector = algorithm.includes("GCM")
    ? made(`iv${index}`, "javax.crypto.spec.GCMParameterSpec", value(128), bytesOf(iv))
    : iv && made(`iv${index}`, "javax.crypto.spec.IvParameterSpec", bytesOf(iv));
  return made(`key${index}`, "javax.crypto.spec.SecretKeySpec", bytesOf(key), value("any")) + (vector ?? "");
}

function cipherRoutes({ algorithm, iv, inline = false, mac }, index) {
  const format = element("crypto", {
    algorithm,
    inline,
    keyRef: `key${index}`,
    ...(iv && { algorithmParameterRef: `iv${index}` }),
    ...(mac === "none" ? { shouldAppendHMAC: false } : mac && { macAlgorithm: mac }),
  });
  return ["marshal", "unmarshal"].map((step) => route(`direct:${step}${index}`, element(step, {}, format))).join("");
}

describe("jasypt, crypto, key stores, Gson and data sets, with Java as the judge", function () {
  this.timeout(300_000);
  const certificate = makeCertificate();
  const ours = { secrets: [], ciphers: [], signatures: [] };
  let box, java;
  const ask = (name, body, headers) => box.request(`direct:${name}`, { body, headers });

  before(async () => {
    const home = temporaryFolder({ "bodies.txt": "one\r\n\ntwo" });
    box = await startContainer({ home, features: ["camel-core"] });
    const routes = [
      ...SECRETS.map((_secret, index) => route(`direct:encrypt${index}`, to(`bean:encryptor${index}?method=encrypt`))),
      ...CIPHERS.map(cipherRoutes),
      ...SIGNATURES.flatMap(({ algorithm }) =>
        ["sign", "verify"].map((verb) =>
          route(`direct:${verb}${algorithm}`, to(`crypto:${verb}:a?algorithm=${algorithm}`)),
        ),
      ),
    ];
    const beans = [
      ...SECRETS.map((secret, index) => encryptorOf(secret, `encryptor${index}`)),
      ...CIPHERS.map(cipherBeans),
    ];
    await box.deploy("all.xml", spring(beans.join("") + context(routes.join(""))));
    for (const [index, secret] of SECRETS.entries())
      ours.secrets.push({ ...secret, ours: (await ask(`encrypt${index}`, TEXT)).body });
    for (const [index, one] of CIPHERS.entries())
      ours.ciphers.push({ ...one, ours: (await ask(`marshal${index}`, TEXT)).body.toString("base64") });
    for (const { algorithm, kind, privateKey, publicKey } of SIGNATURES) {
      const { headers } = await ask(`sign${algorithm}`, TEXT, { CamelSignaturePrivateKey: privateKey });
      ours.signatures.push({
        algorithm,
        kind,
        privateKey: privateKey.export({ format: "der", type: "pkcs8" }).toString("base64"),
        publicKey: publicKey.export({ format: "der", type: "spki" }).toString("base64"),
        ours: headers.CamelDigitalSignature,
      });
    }
    const key = createPrivateKey(certificate.key).export({ format: "der", type: "pkcs8" }).toString("base64");
    const input = { ...ours, text: TEXT, key, certificate: certificate.cert, secret: CIPHERS[0].key };
    java = await askJava("KeysJudge.java", input, home, "keys");
  });
  after(() => box?.stop());

  for (const [index, secret] of SECRETS.entries()) {
    it(`jasypt: ${JSON.stringify(secret)}`, async () => {
      const { theirs, opened } = java.secrets[index];
      expect(opened).to.equal(TEXT);
      const beans = `<enc:property-placeholder xmlns:enc="http://karaf.apache.org/xmlns/jasypt/v1.0.0" encryptor-ref="it"/>
        ${encryptorOf(secret, "it")}${made("opened", "java.lang.String", value(`ENC(${theirs})`))}`;
      await box.deploy(
        "one.xml",
        blueprint(beans + context(route("direct:one", "<setBody><simple>${ref:opened}</simple></setBody>"))),
      );
      expect((await ask("one", "")).body).to.equal(TEXT);
    });
  }

  for (const [index, { algorithm }] of CIPHERS.entries()) {
    it(`crypto: ${algorithm}`, async () => {
      const { theirs, opened } = java.ciphers[index];
      expect(opened).to.equal(TEXT);
      expect(ours.ciphers[index].ours).to.equal(theirs);
      expect(String((await ask(`unmarshal${index}`, Buffer.from(theirs, "base64"))).body)).to.equal(TEXT);
    });
  }

  for (const [index, { algorithm, publicKey }] of SIGNATURES.entries()) {
    it(`signature: ${algorithm}`, async () => {
      const { theirs, verified, headers } = java.signatures[index];
      expect(verified).to.equal(true);
      const given = { CamelDigitalSignature: theirs, CamelSignaturePublicKeyOrCert: publicKey };
      expect(Object.keys((await ask(`verify${algorithm}`, TEXT, given)).headers)).to.eql(headers);
      expect(String(await rejection(ask(`verify${algorithm}`, `${TEXT}!`, given)))).to.include("does not match");
    });
  }

  for (const type of ["JKS", "JCEKS", "PKCS12"]) {
    const keyPassword = type === "PKCS12" ? "of-store" : "of-key";
    const store = (name, password = "of-store") => `resource="${name}.${type}" password="${password}"`;

    it(`a ${type} store signs, verifies, decrypts and serves TLS`, async () => {
      const address = `https://localhost:${await freePort()}/?sslContextParameters=#tls`;
      const beans = `<keyStoreParameters id="keys" ${store("keys")}/><keyStoreParameters id="trust" ${store("trust")}/>
        <sslContextParameters id="tls"><keyManagers keyPassword="${keyPassword}"><keyStore ${store("keys")}/></keyManagers>
        <trustManagers><keyStore ${store("trust")}/></trustManagers></sslContextParameters>`;
      const decrypt = `<unmarshal><crypto algorithm="AES" keyStoreParameters="keys" alias="shared" password="${keyPassword}"/></unmarshal>`;
      const routes = [
        route(
          "direct:signed",
          to(`crypto:sign://a?keyStoreParameters=#keys&alias=ADA&password=${keyPassword}`) +
            to("crypto:verify://a?keyStoreParameters=#trust") +
            to(address),
        ),
        route(`jetty:${address}`, "<setBody><simple>${body}, over TLS</simple></setBody>"),
        type === "JKS" ? "" : route("direct:decrypt", decrypt),
      ];
      await box.deploy("store.xml", blueprint(context(beans + routes.join(""))));
      expect(String((await ask("signed", "signed")).body)).to.equal("signed, over TLS");
      if (type !== "JKS")
        expect(String((await ask("decrypt", Buffer.from(java.ciphers[0].theirs, "base64"))).body)).to.equal(TEXT);
    });

    it(`a ${type} store says which password or alias is wrong`, async () => {
      const refusal = async (storePassword, options) => {
        const content = `<keyStoreParameters id="keys" ${store("keys", storePassword)}/>${route("direct:x", to(`crypto:sign:a?keyStoreParameters=#keys&${options}`))}`;
        return (await rejection(box.deploy("wrong.xml", blueprint(context(content))))).message;
      };
      expect(await refusal("another", "alias=ada")).to.include(`keys.${type} cannot be read: its password is wrong`);
      expect(await refusal("of-store", "alias=ada&password=another")).to.include('The key "ada"');
      expect(await refusal("of-store", "alias=bo&password=another")).to.match(/holds no key "bo"; there are: .*ada/);
    });
  }

  it("Gson's bean leaves out nulls, and the fields that a strategy names", async () => {
    await box.deploy(
      "skip.ts",
      `export const start = (ctx) => ctx.services.register("skip", {
      shouldSkipField: ({ name, declaringClass }) => declaringClass === "Greeting" && name === "cached" });`,
    );
    const gson = bean("gson", "org.apache.camel.component.gson.GsonDataFormat", {
      serializeNulls: false,
      exclusionStrategies: '<list><ref bean="skip"/></list>',
    });
    await box.deploy("gson.xml", spring(gson + context(route("direct:gson", '<marshal ref="gson"/>'))));
    class Greeting {
      text = "hello";
      cached = "left out";
      unset = null;
      counts = new Map([["cached", 1]]);
    }
    expect((await ask("gson", new Greeting())).body).to.equal(java.gson);
  });

  it("data sets have Camel's bodies", async () => {
    const named = (kind) => `org.apache.camel.component.dataset.${kind}DataSet`;
    const beans = [
      made("simple", named("Simple")),
      bean("list", named("List"), { defaultBodies: `<list>${value("a")}${value("b")}</list>`, size: 3 }),
      made("whole", named("File"), value("bodies.txt")),
      made("parted", named("File"), value("bodies.txt"), value(String.raw`\r?\n`)),
    ];
    const routes = Object.keys(java.sets).map((name) => route(`dataset:${name}?initialDelay=0`, to(`mock:${name}`)));
    await box.deploy("sets.xml", spring(beans.join("") + context(routes.join(""))));
    for (const [name, bodies] of Object.entries(java.sets)) {
      await until(() => box.mock(name).received.length >= bodies.length, name);
      expect(box.mock(name).received.map(({ body }) => body)).to.eql(bodies);
    }
  });
});
