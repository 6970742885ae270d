import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import { fileConnection, fileOperation, handlesFiles, parametersOf } from "../../support/file-connector.ts";
import { rejection, temporaryFolder, writeFiles } from "../../support/index.ts";
import { inSequence, proxy, textOf, useSynapse } from "../../support/synapse.ts";
import { zipOf } from "../../support/zip.ts";

describe("WSO2's file connector", () => {
  const synapse = useSynapse();
  let outer, folder;
  beforeEach(() => {
    outer = temporaryFolder({ "secret.txt": "secret", "files/.keep": "" });
    folder = join(outer, "files");
  });
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const fault = `<faultSequence>${textOf("$ctx:ERROR_CODE", "$ctx:ERROR_MESSAGE")}<respond/></faultSequence>`;
  const mediate = (...mediators) =>
    synapse.deploy(
      proxy("P", inSequence(`${mediators.join("")}<respond/>`) + fault),
      fileConnection({ name: "Files", connectionType: "LOCAL", workingDir: folder }),
    );
  const reply = async (body = "<a/>", type) => (await synapse.send(body, type)).text;

  handlesFiles(synapse, () => {
    const empty = temporaryFolder({});
    return { init: { workingDir: empty }, folder: empty };
  });

  it("gives version 4's results, as XML or as the JSON that the caller speaks", async () => {
    writeFiles(folder, { "in/b&.txt": "b", "in/a.txt": "aa", "in/c.csv": "" });
    await mediate(
      fileOperation("listFiles", { directoryPath: "/in", matchingPattern: ".*txt", sortingAttribute: "Size" }),
    );
    expect(await reply()).to.equal(
      '<listFilesResult><success>true</success><directory name="in"><file>b&amp;.txt</file><file>a.txt</file></directory></listFilesResult>',
    );
    await mediate(fileOperation("write", { filePath: "out.json" }));
    expect(JSON.parse(await reply('{"a": 1}'))).to.eql({ writeResult: { success: true, writtenBytes: 8 } });
    expect(read("out.json")).to.equal('{"a": 1}');
  });

  it("reads lines, charsets and metadata into properties, with a connection that the flow makes", async () => {
    writeFiles(folder, { "a.b.txt": Buffer.from("one\r\nGröße\r\nthree\r\nfour", "latin1") });
    const into = (resultPropertyName) => ({ includeResultTo: "Message Property", resultPropertyName });
    const lines = { readMode: "Between Lines", startLineNum: 2, endLineNum: 3, encoding: "ISO-8859-1" };
    await mediate(
      `<file.init>${parametersOf({ connectionType: "LOCAL", workingDir: `{concat('${outer}/', //folder)}` })}</file.init>`,
      `<file.read>${parametersOf({ path: "/a.b.txt", ...lines, ...into("lines") })}</file.read>`,
      `<file.checkExist>${parametersOf({ path: "/a.b.txt", ...into("there") })}</file.checkExist>`,
      textOf("$ctx:lines", "$ctx:there", "$ctx:FILE_NAME_WITHOUT_EXTENSION", "$ctx:FILE_SIZE"),
    );
    expect(await reply("<folder>files</folder>")).to.equal("Größe\nthree|true|a|23");
  });

  it("keeps a large file's bytes for the message after the file is deleted", async () => {
    const large = randomBytes(20_000_000);
    writeFiles(folder, { "large.bin": large });
    await mediate(
      fileOperation("read", { path: "large.bin", responseVariable: "r", overwriteBody: true }),
      fileOperation("delete", { path: "large.bin", responseVariable: "d" }),
      fileOperation("write", { filePath: "${vars.r.attributes.FILE_SIZE}.bin" }),
    );
    await reply();
    expect(readFileSync(join(folder, "20000000.bin")).equals(large)).to.equal(true);
  });

  it("loses no append among many at once, and adds content to a line as WSO2 does", async () => {
    writeFiles(folder, { "body.log": "", "content.log": "", "line.txt": "a\r\nb\r\n" });
    const appending = { writeMode: "Append", appendNewLine: true, responseVariable: "w" };
    await mediate(
      fileOperation("write", { filePath: "body.log", ...appending }),
      fileOperation("write", { filePath: "content.log", contentOrExpression: "{${payload.n}}", ...appending }),
    );
    const numbers = Array.from({ length: 20 }, (_, index) => String(10 + index));
    await Promise.all(numbers.map((n) => reply(`{"n":${n}}`)));
    expect(read("content.log").trim().split("\n").sort()).to.eql(numbers);
    expect(read("body.log").trim().split("\n")).to.have.length(20);
    await mediate(
      fileOperation("write", {
        filePath: "line.txt",
        contentOrExpression: "!",
        writeMode: "Append",
        appendPosition: 1,
      }),
    );
    await reply();
    expect(read("line.txt")).to.equal("a!\r\nb\r\n");
  });

  it("splits by lines and by XPath, unpacks gzip, and filters with Ant's patterns", async () => {
    writeFiles(folder, {
      "r.csv.gz": gzipSync("1\n2\n3"),
      "o.xml": "<orders><order>1</order><order>2</order></orders>",
    });
    await mediate(
      fileOperation("unzip", { sourceFilePath: "r.csv.gz", targetDirectory: "/" }),
      fileOperation("splitFile", {
        sourceFilePath: "r.csv",
        targetDirectory: "p",
        splitMode: "Line Count",
        lineCount: 2,
      }),
      fileOperation("splitFile", {
        sourceFilePath: "o.xml",
        targetDirectory: "p",
        splitMode: "XPATH Expression",
        xpathExpression: "//order",
      }),
      fileOperation("delete", {
        path: "p",
        fileFilterType: "ant",
        includeFiles: "*.xml, *.txt",
        excludeFiles: "*2.???",
      }),
    );
    expect(await reply()).to.contain("<numOfDeletedFiles>1<");
    expect(readdirSync(join(folder, "p"))).to.eql(["orders2.xml", "r0.csv", "r1.csv"]);
    expect([read("p/r0.csv"), read("p/r1.csv")]).to.eql(["1\n2\n", "3"]);
    expect(read("p/orders2.xml")).to.contain("<orders><order>2</order></orders>");
  });

  it("keeps names from messages, links and zip entries inside the folder", async () => {
    symlinkSync(outer, join(folder, "link"));
    const zip = await zipOf({ "fine.txt": "", "link/planted.txt": "" });
    writeFiles(folder, { "a.zip": zip, "sub/x": "" });
    symlinkSync(outer, join(folder, "sub/link"));
    for (const [name, parameter] of [
      ["read", "path"],
      ["write", "filePath"],
      ["delete", "path"],
    ]) {
      await mediate(fileOperation(name, { [parameter]: "/${payload.name}" }));
      for (const path of ["../secret.txt", "link/secret.txt"])
        expect(await reply(JSON.stringify({ name: path })), `${name} ${path}`).to.match(/^700102\|/);
    }
    expect(await reply('{"name":""}')).to.contain("has no name after the folder /.");
    expect(await reply('{"name":"sub"}')).to.contain('"numOfDeletedFiles":3');
    await mediate(fileOperation("unzip", { sourceFilePath: "a.zip", targetDirectory: "/" }));
    expect(await reply()).to.match(/^700102\|/);
    expect([readdirSync(outer), readdirSync(folder)]).to.eql([
      ["files", "secret.txt"],
      [".keep", "a.zip", "link"],
    ]);
    expect(read("../secret.txt")).to.equal("secret");
  });

  it("moves nothing if one name is taken, and gives WSO2's codes", async () => {
    writeFiles(folder, { "in/a": "a", "in/b": "new", "out/b": "old" });
    await mediate(fileOperation("move", { sourcePath: "in", targetPath: "out" }));
    expect(await reply()).to.match(/^700103\|FILE:FILE_ALREADY_EXISTS: .*out\/b exists/);
    expect([readdirSync(join(folder, "in")), read("out/b")]).to.eql([["a", "b"], "old"]);
    await mediate(fileOperation("write", { filePath: "in/a", writeMode: "Create New", maxRetries: 2, retryDelay: 1 }));
    expect(await reply()).to.match(/^700104\|.*exists already/);
  });

  const older = (name, parameters) => `<fileconnector.${name}>${parametersOf(parameters)}</fileconnector.${name}>`;

  it("runs the operations of versions 2 and 3", async () => {
    const file = `file://${folder}/in/a.txt`;
    await mediate(
      older("create", { filePath: file, inputContent: "{concat('one', //eol)}" }),
      older("append", { destination: file, inputContent: "three" }),
      older("append", { destination: file, inputContent: "two", position: 2 }),
      older("archives", { source: `${folder}/in`, destination: `${folder}/a.zip` }),
      older("unzip", { source: `${folder}/a.zip`, destination: `${folder}/out/deep` }),
      older("copy", { source: `${folder}/out`, destination: `${folder}/flat` }),
      older("move", { source: `${folder}/flat/a.txt`, destination: `${folder}/flat/b.txt` }),
      older("delete", { source: `${folder}/out` }),
      older("read", { source: `${folder}/flat`, filePattern: ".*txt", numberOfLinesToSkip: 1 }),
      older("send", { address: `${folder}/rest.txt` }),
      older("search", { source: folder, filePattern: "[br].*", recursiveSearch: true }),
    );
    const found = [`${folder}/flat/b.txt`, `${folder}/rest.txt`].map((path) => `<ns:file>${path}</ns:file>`).join("");
    expect(await reply("<eol>\n</eol>")).to.equal(
      `<ns:result xmlns:ns="http://org.wso2.esbconnectors.FileConnector">${found}</ns:result>`,
    );
    expect([read("rest.txt"), readdirSync(folder)]).to.eql([
      "two\nthree",
      [".keep", "a.zip", "flat", "in", "rest.txt"],
    ]);
  });

  it("lets no computed address climb, change its host, or reach the container's own files", async () => {
    await synapse.box.container.config.set("synapse", { fileFolders: `${outer}, ${synapse.box.home}` });
    await mediate(older("read", { source: "{${payload.address}}" }));
    const readAt = (address) => reply(JSON.stringify({ address }));
    expect(await readAt(`${outer}/secret.txt`)).to.equal("secret");
    expect(await readAt(`${folder}/lacking`)).to.match(/^90001\|/);
    const { host } = new URL(synapse.backEnd.url);
    const misleading = `sftp://shop:secret@${host}/in/x@${host}/`;
    for (const address of [`${folder}/%2e%2e/secret.txt`, misleading])
      expect(await readAt(address)).to.contain('has ".." or "@"');
    expect(await readAt(`${synapse.box.home}/etc/synapse.cfg`)).to.contain("the container's own files");
    for (const address of [`${temporaryFolder({ a: "a" })}/a`, `ftp://shop:secret@${host}/a`])
      expect(await readAt(address)).to.contain("outside its folders");
    await synapse.box.clear();
    await synapse.box.container.config.set("synapse", { fileFolders: "" });
  });

  const anywhere = (...mediators) =>
    synapse.deploy(proxy("P", inSequence(`${mediators.join("")}<respond/>`) + fault), fileConnection({}));
  const property = (name, expression) => `<property name="${name}" expression="${expression}"/>`;

  it("keeps a computed path in the folder that the flow spells out, also through properties", async () => {
    writeFiles(folder, { "a.txt": "a" });
    symlinkSync(outer, join(folder, "link"));
    const setting =
      `<property name="base" value="${folder}"/>` +
      property("path", "fn:concat(get-property('base'), '/', //name)") +
      `<variable name="path" expression="\${'${folder}/' + xpath('string(//name)')}"/>` +
      `<filter xpath="//path">${property("path", "//path")}</filter>`;
    for (const reading of [
      fileOperation("read", { path: "{$ctx:path}" }),
      older("read", { source: "{get-property('path')}" }),
    ]) {
      await anywhere(setting, reading);
      expect([await reply("<name>a.txt</name>"), await reply(`<path>${folder}/a.txt</path>`)]).to.eql(["a", "a"]);
      expect(await reply(`<path>${outer}/secret.txt</path>`)).to.contain("outside its folders");
      expect(await reply("<name>link/secret.txt</name>")).to.contain("does not lead to a file inside");
    }
    await anywhere(
      fileOperation("listFiles", { directoryPath: folder, responseFormat: "Flat", responseVariable: "all" }),
      fileOperation("read", { path: "{${vars.all.payload.files.files[1].path}}" }),
    );
    expect(await reply()).to.equal("a");
  });

  it("refuses a computed path or folder that could name any file", async () => {
    for (const mediator of [
      fileOperation("write", { filePath: "/${payload.name}" }),
      older("send", { address: "file://${payload.name}" }),
      property("p", "//p") + older("delete", { source: "{$ctx:p}" }),
      "<file.init><workingDir>{//folder}</workingDir></file.init>",
    ])
      expect((await rejection(anywhere(mediator))).message, mediator).to.contain("could name any file");
    await anywhere("<file.init/><file.write><filePath>{//path}</filePath></file.write>");
    expect(await reply(`<path>${outer}/secret.txt</path>`)).to.match(/^700102\|.*outside its folders/);
    expect(read("../secret.txt")).to.equal("secret");
  });

  it("takes no folder away for a message that lacks a name", async () => {
    writeFiles(folder, { "in/shop/a": "a", "in/shop/b": "b" });
    for (const deleting of [
      fileOperation("delete", { path: "in/${payload.partner}/${payload.name}" }),
      older("delete", { source: `{concat('${folder}/in/', //partner, '/', //name)}` }),
    ]) {
      await mediate(deleting);
      const names = (partner, name) =>
        deleting.includes("payload")
          ? JSON.stringify({ partner, name })
          : `<a><partner>${partner}</partner><name>${name}</name></a>`;
      for (const body of [names("shop", ""), names("shop", "."), names("", "")])
        expect(await reply(body), body).to.contain("has no name after the folder");
      await reply(names("shop", "b"));
    }
    expect(readdirSync(join(folder, "in/shop"))).to.eql(["a"]);
  });

  it("warns of settings that have no effect", async () => {
    const settings = { workingDir: folder, maxIdleConnections: 2, exhaustedAction: "FAIL", suspendInitialDuration: 5 };
    const sending = older("send", { address: `${folder}/a`, setPassiveMode: false });
    await synapse.mediate(fileOperation("read", { path: "a" }) + sending, fileConnection(settings));
    expect(synapse.box.logged().join("\n"))
      .to.contain("<maxIdleConnections>, <exhaustedAction> have no effect")
      .and.contain("<suspendInitialDuration> has no effect")
      .and.contain("<setPassiveMode> has no effect");
  });

  it("refuses at deployment what it cannot do", async () => {
    const refusal = async (...parts) => (await rejection(synapse.mediate(...parts))).message;
    const reading = fileOperation("read", { path: "a" });
    expect(await refusal(reading, fileConnection({ connectionType: "SMB2" }))).to.contain("SMB is not supported");
    expect(await refusal(fileOperation("read", { path: "a", readMode: "All" }), fileConnection({}))).to.contain(
      "Complete File",
    );
  });
});
