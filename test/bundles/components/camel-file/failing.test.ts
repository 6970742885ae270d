import { readdirSync, promises, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { conforms } from "../../../support/conformance.ts";
import { QUICK, route, routesXml, to, useFlows } from "../../../support/flows.ts";
import { temporaryFolder, until, writeFiles } from "../../../support/index.ts";
import { launchSerai } from "../../../support/serai.ts";

describe("files that fail", () => {
  const flows = useFlows();

  conforms(
    () => flows.box,
    (name) => ({
      uri: `file:${name}?${QUICK}&retryDelay=20`,
      send: async (text) => flows.write({ [`${name}/${text}`]: text }),
      retriesInPlace: false,
    }),
  );

  it("parks a file without reading the notes of those parked before", async () => {
    const { open } = promises;
    let notesRead = 0;
    promises.open = (path, flags, ...rest) => {
      if (String(path).includes(".parked") && flags !== "wx") notesRead++;
      return open(path, flags, ...rest);
    };
    try {
      flows.write(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`many/${index}.json`, "{"])));
      await flows.deploy(route(`file:many?${QUICK}`, "<unmarshal><json/></unmarshal>"));
      await until(async () => (await flows.box.exec("bundle:diag")).includes("40 files are parked"));
    } finally {
      promises.open = open;
    }
    expect(notesRead).to.equal(0);
  });

  it("writes once into a folder that it may not list", async () => {
    const { open } = promises;
    const refuse = () => Promise.reject(Object.assign(new Error("EACCES: permission denied"), { code: "EACCES" }));
    // The tests may run as root, whom no mode refuses.
    promises.open = (path, ...rest) => (path === flows.path("drop") ? refuse() : open(path, ...rest));
    try {
      await (
        await flows.through(to("file:drop"))
      )("total");
    } finally {
      promises.open = open;
    }
    expect(flows.list("drop")).to.have.length(1);
  });

  it("parks by name the file that keeps taking the process down, and no other route's", async () => {
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot = camel-core\n",
      "in/a-poison": "x",
      "in/b-good": "x",
      "other/slow": "x",
      "deploy/app.ts": `import { from } from "caravanserai/routes";
        const crash = (x) => x.headers.get("CamelFileName") === "a-poison" && void process.kill(process.pid, "SIGKILL");
        export const routes = [from("file:in?${QUICK}").delay(100).process(crash), from("file:other?${QUICK}").delay(600)];`,
    });
    const isDone = (path) => statSync(join(home, path), { throwIfNoEntry: false });
    let crashes = 0;
    while (!isDone("in/.camel/b-good")) {
      const server = launchSerai(["server", "--home", home]);
      await until(() => server.child.signalCode || (isDone("in/.camel/b-good") && isDone("other/.camel/slow")));
      if (server.child.signalCode) crashes++;
      server.child.kill("SIGTERM");
      await server.finished;
      expect(crashes).to.be.at.most(4);
    }
    const note = readdirSync(join(home, "in/.parked")).find((name) => name.endsWith(".json"));
    expect(readFileSync(join(home, "in/.parked", note), "utf8")).to.include(
      "The process ended 4 times in a row while a-poison was being routed.",
    );
  }).timeout(60_000);

  it("keeps parked what format 1 parked in place", async () => {
    const home = temporaryFolder();
    const box = await startContainer({ home, features: ["camel-core"] });
    try {
      writeFiles(home, { "in/a.txt": "bad", "in/b.txt": "good" });
      const path = join(home, "in/a.txt");
      const parked = {
        id: "0a1b2c3d",
        name: "a.txt",
        attempts: 4,
        parkedAt: "2026-01-01T00:00:00.000Z",
        reason: "old",
      };
      const store = box.container.services.get("serai.Journal").shared();
      store.map("files-parked/1 file:in flow.xml/r/from").set(path, { parked, content: `3:${statSync(path).mtimeMs}` });
      await store.close();
      await box.deploy("flow.xml", routesXml(route(`file:in?${QUICK}&noop=true`, to("mock:out"), 'id="r"')));
      await until(() => box.mock("out").received.length > 0);
      expect(box.mock("out").received.map(({ headers }) => headers.CamelFileName)).to.eql(["b.txt"]);
      expect(await box.exec("file:parked")).to.include("a.txt  (route r, 4 tries, 2026-01-01");
    } finally {
      await box.stop();
    }
  });
});
