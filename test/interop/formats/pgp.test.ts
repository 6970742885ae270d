// The pgp format with the published library, which npm fetches, and GnuPG as the partner.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { textsInZip } from "../../support/zip.ts";
import { copyOfExample, useExamples } from "../../examples/support.ts";
import { QUICK, route, to, useFlows } from "../../support/flows.ts";
import { rejection, until } from "../../support/index.ts";
import { startGnuPg } from "../peers/gnupg.ts";

const PASSWORD = "open sesame";
const TEXT = "sku,qty\r\nthé,2\n";
const READING = `keyFileName="ours.gpg" password="${PASSWORD}" signatureKeyFileName="partners.asc"`;
const WRITING = `keyFileName="partners.asc" signatureKeyFileName="ours.gpg" signaturePassword="${PASSWORD}"`;
const LONG_AGO = ["--faked-system-time", "20200101T000000"];

describe("pgp, with GnuPG", () => {
  const flows = useFlows();
  let peer, gpg;
  const publicKeys = (...names) => names.map((name) => gpg(["--armor", "--export", `<${name}@example.org>`])).join("");
  const sealed = (input, ...words) => gpg([...words, "--recipient", "<us@example.org>", "--encrypt"], input);
  const signedBy = (name) => ["--sign", "--local-user", `<${name}@example.org>`];
  const reader = (options = READING) => flows.through(`<unmarshal><pgp ${options}/></unmarshal>${to("mock:plain")}`);

  before(() => {
    peer = startGnuPg();
    ({ gpg } = peer);
    peer.newKey("Us <us@example.org>", { password: PASSWORD });
    peer.newKey("Bob Mill <bob@example.org>", { kinds: ["rsa2048", "rsa2048"] });
    peer.newKey("Jim Mill <jimbob@example.org>");
    peer.newKey("Stranger <stranger@example.org>");
    peer.newKey("Old <old@example.org>", { kinds: ["dsa1024", "elg1024"] });
    peer.newKey("Gone <gone@example.org>", { expiry: "1y", words: LONG_AGO });
    flows.write({
      "ours.gpg": gpg(["--passphrase", PASSWORD, "--export-secret-keys", "<us@example.org>"]),
      "partners.asc": publicKeys("bob", "jimbob", "old", "gone"),
    });
  });
  after(() => peer.stop());

  it("reads what GnuPG writes, in each of its forms", async () => {
    const send = await reader();
    const forms = [
      [],
      ["--armor"],
      ["--throw-keyids"],
      ["--recipient", "<stranger@example.org>", "--local-user", "<stranger@example.org>"],
      ...["none", "zip", "zlib", "bzip2"].map((name) => ["--compress-algo", name]),
      ...["CAST5", "AES"].map((name) => ["--cipher-algo", name]),
    ];
    for (const words of forms) {
      const reply = await send(sealed(TEXT, ...signedBy("bob"), ...words));
      expect([String(reply.body), reply.headers.SeraiPgpSigner], words.join(" ")).to.eql([
        TEXT,
        "Bob Mill <bob@example.org>",
      ]);
    }
    const armored = String(sealed(TEXT, ...signedBy("jimbob"), "--armor"));
    expect(String((await send(`\uFEFFHere it is:\r\n\r\n${armored.replaceAll("\n", "\r\n")}`)).body)).to.equal(TEXT);
    expect((await send(sealed("", ...signedBy("bob")))).body).to.have.length(0);
  });

  it("writes what GnuPG reads and verifies, for the recipients that the route or the message names", async () => {
    const opened = (body) => String(gpg(["--status-fd", "1", "--decrypt"], body));
    for (const options of [
      'armored="true"',
      'compressionAlgorithm="0" algorithm="7"',
      'compressionAlgorithm="2" hashAlgorithm="10"',
    ]) {
      const send = await flows.through(`<marshal><pgp ${WRITING} keyUserid="bob@example.org" ${options}/></marshal>`);
      const reply = await send(TEXT, { CamelFileName: "in/teas.csv" });
      expect(opened(reply.body))
        .to.contain(TEXT)
        .and.match(/GOODSIG \w+ Us </)
        .and.match(/PLAINTEXT .* teas\.csv/);
      expect(reply.headers.CamelPGPDataFormatNumberOfEncryptionKeys).to.equal(1);
    }
    const send = (headers) => flows.box.request("direct:in", { body: TEXT, headers });
    expect(opened((await send({ CamelPGPDataFormatKeyUserids: ["Bob", "Jim"] })).body).match(/ENC_TO/g)).to.have.length(
      2,
    );
    const refusals = {
      Mill: "fits several keys",
      "ob@example.org": "No key is for",
      Gone: "expired",
      Old: "cannot encrypt",
      "": "is empty",
    };
    for (const [name, cause] of Object.entries(refusals))
      expect((await rejection(send({ CamelPGPDataFormatKeyUserid: name }))).message).to.contain(cause);
    expect((await rejection(send({ CamelPGPDataFormatKeyFileName: "x" }))).code).to.equal("OPTION_UNSUPPORTED");
  });

  it("lets no step see a message that is unsigned, forged, changed or cut", async () => {
    const send = await reader();
    const large = sealed(randomBytes(6 * 1024 * 1024), ...signedBy("bob"), "-z0");
    const changed = Buffer.from(large);
    changed[large.length - 4096] ^= 1;
    const signed = gpg([...signedBy("bob"), "-z0"], "pay 100");
    const forged = Buffer.from(signed.toString("latin1").replace("pay 100", "pay 900"), "latin1");
    const [armored, binary] = [["--armor"], []].map((form) => sealed(TEXT, ...signedBy("bob"), ...form));
    const cases = [
      [sealed(TEXT), "it is not signed"],
      [sealed(TEXT, ...signedBy("stranger")), "which the route does not trust"],
      [sealed(forged, "--no-literal", "-z0"), "the signature of Bob Mill <bob@example.org>"],
      [sealed(TEXT, ...signedBy("old")), "the signature of Old"],
      [sealed(TEXT, ...signedBy("bob"), "--rfc2440", "--cipher-algo", "3DES"), "no protection against changes"],
      [gpg(["--recipient", "<bob@example.org>", "--encrypt"], TEXT), "which we lack"],
      [signed, "it is not encrypted"],
      [changed, "Modification detected"],
      [Buffer.concat([armored, armored]), "it holds several messages"],
      [Buffer.concat([armored, Buffer.alloc(600_000, "\n"), armored]), "it holds several messages"],
      [Buffer.concat([binary, binary]), "it holds several messages"],
      [large.subarray(0, -10), "cut short"],
      [TEXT, "no PGP at all"],
      ["", "it is empty"],
    ];
    for (const [body, cause] of cases) {
      const error = await rejection(send(body));
      expect(error.message).to.contain(cause);
      expect([error.code, error.fields.length]).to.eql(["PGP_MALFORMED", 1]);
    }
    expect(flows.bodies("plain")).to.eql([]);
  });

  it("refuses a message with any byte changed or missing, or gives its true text", async () => {
    const send = await reader();
    const whole = sealed(TEXT, ...signedBy("jimbob"));
    for (let at = 0; at < whole.length; at += 3) {
      for (const body of [whole.subarray(0, at), Buffer.from(whole.with(at, whole[at] ^ 0x55))]) {
        const outcome = await send(body).then(
          (reply) => String(reply.body),
          (error) => error.code ?? error.message,
        );
        expect(outcome, `at ${at}`).to.be.oneOf([TEXT, "PGP_MALFORMED"]);
      }
    }
    expect(await flows.box.exec("log:display")).to.not.match(/uncaught|unhandled/i);
  });

  it("follows the options for signatures, weak keys and size", async () => {
    const [unsigned, byBob, byJim, byOld] = [[], signedBy("bob"), signedBy("jimbob"), signedBy("old")].map((words) =>
      sealed(TEXT, ...words),
    );
    const passes = {
      'signatureVerificationOption="optional"': [true, true, true, false],
      'signatureVerificationOption="ignore"': [true, true, true, true],
      'signatureVerificationOption="no_signature_allowed"': [true, false, false, false],
      'signatureKeyUserid="bob@example.org"': [false, true, false, false],
      'allowWeakAlgorithms="true"': [false, true, true, true],
      'maxDecompressedSize="10"': [false, false, false, false],
    };
    for (const [option, expected] of Object.entries(passes)) {
      const send = await reader(`${READING} ${option}`);
      const outcomes = await Promise.allSettled([unsigned, byBob, byJim, byOld].map((body) => send(body)));
      expect(
        outcomes.map(({ status }) => status === "fulfilled"),
        option,
      ).to.eql(expected);
    }
  });

  it("refuses a route whose keys cannot serve", async () => {
    const slips = {
      'keyFileName="ours.gpg" password="wrong"': "does not open it",
      'keyFileName="partners.asc"': "holds no secret key",
      'keyFileName="etc/log.cfg"': "no PGP key ring",
      [`${READING} signatureKeyUserid="nobody"`]: 'No key is for "nobody"',
    };
    for (const [options, cause] of Object.entries(slips))
      expect((await rejection(reader(options))).message).to.contain(cause);
  });

  it("parks a stranger's file, and takes it when it is replayed with the key in the ring", async () => {
    flows.write({ "ring.asc": publicKeys("bob") });
    const format = `<pgp ${READING.replace("partners.asc", "ring.asc")}/>`;
    await flows.deploy(route(`file:drop?${QUICK}`, `<unmarshal>${format}</unmarshal>${to("file:plain")}`));
    const content = randomBytes(5 * 1024 * 1024);
    flows.write({ "drop/night.gpg": sealed(content, ...signedBy("stranger")) });
    await until(async () => (await flows.box.exec("parked:list")).includes("does not trust"));
    expect(flows.list("plain")).to.eql([]);
    flows.write({ "ring.asc": publicKeys("bob", "stranger") });
    await flows.box.exec("parked:replay --all");
    await until(() => flows.exists("plain/night.gpg"));
    expect(flows.read("plain/night.gpg", null).equals(content)).to.equal(true);
  });
});

describe("the nightly-drop example", () => {
  const run = useExamples();

  it("loads the signed drop, reports on it, and parks the unsigned one", async () => {
    const folder = copyOfExample("nightly-drop");
    const program = run(folder, { words: ["--once"] });
    await program.logsAsPromised();
    await program.finished;
    expect(readdirSync(join(folder, "data/reports"))).to.eql(["sales-2027-03-04.xlsx"]);
    const parts = await textsInZip(readFileSync(join(folder, "data/reports/sales-2027-03-04.xlsx")));
    expect(parts["xl/worksheets/sheet1.xml"]).to.match(/>007<.*>Pepper, black<.*<v>15<\/v>.*<v>63<\/v>/);
  });
});
