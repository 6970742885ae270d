import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect } from "chai";
import { conforms } from "../support/conformance.ts";
import { QUICK, route, routesXml, to, useFlows } from "../support/flows.ts";
import { rejection, temporaryFolder, until } from "../support/index.ts";
import { serai } from "../support/serai.ts";
import { survivesKillAndOutage } from "../support/survival.ts";
import { startCeph } from "./peers/ceph.ts";

const MB = 1024 * 1024;

describe("aws2-s3: against Ceph", () => {
  const flows = useFlows();
  let server, s3;
  before(async () => {
    server = await startCeph();
    s3 = server.client;
    // Or it would be fetched anew for each test.
    await flows.box.exec("features:install s3-driver");
  });
  after(() => server.stop());
  const at = (bucket, options = "") => `aws2-s3:${bucket}?${server.login}&initialDelay=0&delay=20&${options}`;
  const put = (Bucket, Key, Body, more = {}) => s3.putObject({ Bucket, Key, Body: Buffer.from(Body), ...more });
  const bucket = async (Bucket, objects = {}) => {
    await s3.createBucket({ Bucket });
    for (const [key, body] of Object.entries(objects)) await put(Bucket, key, body);
  };
  const get = async (Bucket, Key) =>
    Buffer.from(await (await s3.getObject({ Bucket, Key })).Body.transformToByteArray());
  const keys = async (Bucket) => ((await s3.listObjectsV2({ Bucket })).Contents ?? []).map(({ Key }) => Key);
  const holds = (name, expected) =>
    until(async () => expect(await keys(name)).to.deep.equal(expected), `${name} to hold ${expected}`);
  const diagnoses = (text) => until(async () => (await flows.box.exec("bundle:diag")).includes(text), text);
  /** A route whose step is a function of the test's. */
  const deployStep = (uri, step) => {
    globalThis.s3Step = step;
    const source = `import { from } from "caravanserai/routes"; export const routes = [from(${JSON.stringify(uri)}).process(s3Step)];`;
    return flows.box.deploy("step.ts", source);
  };

  conforms(
    () => flows.box,
    async (name) => {
      await bucket(name);
      return { uri: at(name, "retryDelay=20"), send: (text) => put(name, text, text), retriesInPlace: false };
    },
  );

  it("takes objects small and large below a prefix, and deletes them", async () => {
    const objects = { "in/large.bin": randomBytes(9_000_001), "in/day 1/Größe+%20&.txt": "small", "in/empty": "" };
    await bucket("inbox", { ...objects, "in/folder/": "", "other/a": "x" });
    await flows.deploy(route(at("inbox", "prefix=in/"), to("file:fetched")));
    await holds("inbox", ["in/folder/", "other/a"]);
    for (const [key, content] of Object.entries(objects))
      expect(readFileSync(flows.path("fetched", key)).equals(Buffer.from(content)), key).to.equal(true);
  });

  for (const [name, options] of Object.entries({
    deleted: "",
    moved: "moveAfterRead=true&destinationBucketPrefix=done/",
  })) {
    it(`reads an object that was replaced during its route again, before it is ${name}`, async () => {
      const seen = [];
      await bucket(name, { a: "first" });
      await deployStep(at(name, options), async (x) => {
        if (seen.push(x.text()) === 1) await put(name, "a", "second");
      });
      await holds(name, options ? ["done/a"] : []);
      expect(seen).to.deep.equal(["first", "second"]);
    });
  }

  it("routes an object once and parks it, if the account may not delete it", async () => {
    await bucket("undeletable", { a: "once" });
    const Statement = [
      { Effect: "Deny", Principal: "*", Action: "s3:DeleteObject", Resource: "arn:aws:s3:::undeletable/*" },
    ];
    await s3.putBucketPolicy({ Bucket: "undeletable", Policy: JSON.stringify({ Version: "2012-10-17", Statement }) });
    await flows.deploy(route(at("undeletable", "retryDelay=10"), to("mock:undeletable")));
    await until(async () => /cannot be put away.*AccessDenied/s.test(await flows.box.exec("parked:list --json")));
    expect(flows.box.mock("undeletable").received).to.have.length(1);
    await flows.box.exec("parked:discard --all");
  });

  it("moves finished objects, and replaces no older one", async () => {
    await bucket("archive");
    await bucket("drop", { "in/a b+é.csv": "old" });
    const moving = "moveAfterRead=true&destinationBucket=archive&destinationBucketPrefix=done/&removePrefixOnMove=true";
    await flows.deploy(route(at("drop", `prefix=in/&${moving}`), to("mock:drop")));
    await holds("drop", []);
    await put("drop", "in/a b+é.csv", "new");
    await holds("drop", []);
    const archived = await keys("archive");
    expect(archived[0]).to.equal("done/a b+é.csv");
    expect(await Promise.all(archived.map(async (key) => String(await get("archive", key))))).to.eql(["old", "new"]);
  });

  it("reads each version once where it leaves objects, through a redeploy and past a page of the listing", async () => {
    await bucket("kept");
    const names = Array.from({ length: 25 }, (_, index) => `k${1000 + index}`);
    const folders = Array.from({ length: 990 }, (_, index) => `folder${index}/`);
    await Promise.all([...folders.map((key) => put("kept", key, "")), ...names.map((key) => put("kept", key, key))]);
    expect((await s3.listObjectsV2({ Bucket: "kept" })).IsTruncated).to.equal(true);
    const seen = [];
    const uri = at("kept", "deleteAfterRead=false&ignoreBody=true");
    await deployStep(uri, (x) => {
      seen.push(x.headers.get("CamelAwsS3Key"));
    });
    await until(() => seen.length === names.length, "every key", 60_000);
    await deployStep(`${uri}&greedy=false`, globalThis.s3Step);
    await put("kept", "k1023", "changed");
    await until(() => seen.length > names.length);
    expect(seen).to.deep.equal([...names, "k1023"]);
  });

  it("uploads files and bytes of every size around a part's", async () => {
    const sizes = [0, 1, 5 * MB - 1, 5 * MB, 5 * MB + 1, 26 * MB];
    const content = randomBytes(26 * MB);
    flows.write(Object.fromEntries(sizes.map((size) => [`up/${size}`, content.subarray(0, size)])));
    const target = (folder) => to(at("uploads", `autoCreateBucket=true&partSize=5mb&keyName=${folder}/\${file:name}`));
    await flows.deploy(
      route(`file:up?${QUICK}&delete=true`, `${target("file")}<convertBodyTo type="byte[]"/>${target("bytes")}`),
    );
    await until(() => flows.list("up").length === 0, "the uploads", 60_000);
    for (const key of sizes.flatMap((size) => [`file/${size}`, `bytes/${size}`]))
      expect((await get("uploads", key)).equals(content.subarray(0, Number(key.split("/")[1]))), key).to.equal(true);
    expect((await s3.headObject({ Bucket: "uploads", Key: `file/${26 * MB}` })).ETag).to.match(/-6"$/);
  });

  it("uploads a stream of unknown length, and leaves nothing of one that breaks off", async () => {
    await bucket("streams");
    await flows.box.deploy(
      "streams.ts",
      `import { Readable } from "node:stream"; import { from } from "caravanserai/routes";
      async function* chunks(breaks) { for (let n = 0; n < 13; n++) yield Buffer.alloc(999_999, n); if (breaks) throw new Error("torn"); }
      const lazy = (x) => ({ lazy: true, label: "made", stream: () => Readable.from(chunks(x.headers.get("CamelAwsS3Key") === "torn")) });
      export const routes = [from("direct:streams").setBody(lazy).to(${JSON.stringify(at("streams", "partSize=5mb"))}).setBody(() => "ok")];`,
    );
    const send = (key) => flows.box.request("direct:streams", { headers: { CamelAwsS3Key: key } });
    await send("whole");
    expect((await rejection(send("torn"))).message).to.contain("torn");
    const expected = Buffer.concat(Array.from({ length: 13 }, (_, n) => Buffer.alloc(999_999, n)));
    expect((await get("streams", "whole")).equals(expected)).to.equal(true);
    expect([await keys("streams"), (await s3.listMultipartUploads({ Bucket: "streams" })).Uploads]).to.eql([
      ["whole"],
      undefined,
    ]);
  });

  it("keeps an object's type and metadata only while its content is unchanged, and writes to the endpoint's bucket", async () => {
    await bucket("from");
    await bucket("copies");
    const described = { ContentType: "text/plain; charset=ISO-8859-1", Metadata: { order: "7" } };
    await put("from", "a", Buffer.from("Größe", "latin1"), described);
    const change = "<setBody><simple>${body}!</simple></setBody>";
    await flows.deploy(route(at("from"), to(at("copies")) + change + to(at("copies", "keyName=changed"))));
    await holds("from", []);
    expect(await s3.headObject({ Bucket: "copies", Key: "a" })).to.deep.include(described);
    expect((await s3.headObject({ Bucket: "copies", Key: "changed" })).ContentType).to.not.contain("ISO");
    expect(String(await get("copies", "changed"))).to.equal("Größe!");
  });

  it("fetches, lists, copies and deletes, and refuses what would lose or misplace an object", async () => {
    await bucket("verbs", { "d/a": "abcdef" });
    const send = await flows.through(to(at("verbs", "conditionalWritesEnabled=true")));
    const operate = (operation, headers) =>
      send("", { CamelAwsS3Operation: operation, CamelAwsS3Key: "d/a", ...headers });
    expect(String((await operate("getObject")).body)).to.equal("abcdef");
    expect(String((await operate("getObjectRange", { CamelAwsS3RangeStart: 1, CamelAwsS3RangeEnd: 2 })).body)).to.equal(
      "bc",
    );
    expect((await operate("headObject")).headers.CamelAwsS3ContentLength).to.equal(6);
    await operate("copyObject", { CamelAwsS3DestinationKey: "d/b" });
    await operate("deleteObject");
    expect((await operate("listObjects")).body.map(({ key, size }) => [key, size])).to.eql([["d/b", 6]]);
    await send("x", {
      CamelAwsS3Key: "tagged",
      CamelAwsS3ObjectTags: { kind: "a b" },
      CamelAwsS3ContentType: "text/csv",
    });
    expect((await s3.getObjectTagging({ Bucket: "verbs", Key: "tagged" })).TagSet).to.eql([
      { Key: "kind", Value: "a b" },
    ]);
    const reasonFor = async (sending) => (await rejection(sending)).message;
    expect(await reasonFor(operate("getObject"))).to.contain("NoSuchKey");
    expect(await reasonFor(operate("deleteBucket"))).to.contain("There is no operation");
    expect(await reasonFor(send("x", { CamelAwsS3Key: "d/b" }))).to.contain("exists already");
    expect(await reasonFor(send("x", { CamelAwsS3Key: "../from/x" }))).to.contain('holds "." or ".."');
    expect(await reasonFor(send("x"))).to.contain("names no key");
  });

  it("waits for a bucket or a login, parks nothing meanwhile, and shows no secret", async () => {
    flows.write({ "waiting/a": "a" });
    const source = `file:waiting?${QUICK}&maxAttempts=1`;
    await flows.deploy(route(source, to(`aws2-s3:late?${server.login}-wrong`)));
    await diagnoses("The bucket late refuses the login: SignatureDoesNotMatch");
    expect(await flows.box.exec("bundle:diag")).to.not.contain("made-up-secret");
    await flows.deploy(route(source, to(at("late"))));
    await diagnoses("NoSuchBucket");
    await bucket("late");
    await holds("late", ["a"]);
  });

  it("is checked without its driver, and names what is missing", async () => {
    const files = {
      "good.xml": at("orders"),
      "no-login.xml": "aws2-s3:orders?region=eu-west-1",
      "endless.xml": at("orders", "moveAfterRead=true"),
      "unmoved.xml": at("orders", "destinationBucket=archive"),
    };
    const contents = Object.entries(files).map(([name, uri]) => [name, routesXml(route(uri, to("log:x")))]);
    const cwd = temporaryFolder(Object.fromEntries(contents));
    const env = { npm_config_offline: "true", npm_config_cache: temporaryFolder() };
    const { stdout } = await serai(["check", "--json", ...Object.keys(files)], { cwd, env });
    const messages = JSON.parse(stdout).map(({ problems }) => problems.map(({ message }) => message).join());
    expect(messages[0]).to.equal("");
    for (const [index, cause] of ['needs "accessKey"', "without end", "needs moveAfterRead"].entries())
      expect(messages[index + 1]).to.contain(cause);
  });

  it("fetches its driver, and loses nothing through a kill and an outage", async () => {
    await bucket("relay");
    await survivesKillAndOutage({
      uri: at("relay", "maxAttempts=1"),
      send: (text) => put("relay", text, text),
      left: async () => (await keys("relay")).length,
      stop: server.stopGateway,
      start: server.startGateway,
      outage: "The bucket relay cannot be reached",
    });
  });
});
