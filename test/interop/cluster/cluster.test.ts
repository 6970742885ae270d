import { once } from "node:events";
import { connect, createServer } from "node:net";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { routesXml, routeXml, toXml } from "../../support/http.ts";
import { rejection, until } from "../../support/index.ts";
import { startPgBouncer } from "../peers/pgbouncer.ts";
import { startPostgres } from "../peers/postgres.ts";
import { clusterEtc, startNode } from "./support.ts";

describe("a cluster on PostgreSQL", () => {
  let postgres;
  const endings = [];
  const join = async (node, url = postgres.url) => {
    const box = await startContainer({ features: ["cluster"], etc: clusterEtc(node, url) });
    endings.push(() => box.stop());
    return box;
  };
  const nodesOf = async (box) => JSON.parse(await box.exec("cluster:node-list --json"));
  const leaders = async (box) =>
    (await nodesOf(box))
      .filter(({ leads }) => leads.length > 0)
      .map(({ name }) => name)
      .join();
  before(async () => {
    postgres = await startPostgres();
  });
  after(() => postgres.stop());
  afterEach(async () => {
    for (const end of endings.splice(0).reverse()) await end();
    await postgres.query("drop table if exists serai_cluster_nodes, ticks, serai_aggregate_inputs");
  });

  describe("master:", () => {
    // Each tick notes its start and its end in one list that all containers of this process share.
    const ticking = (node, revision = 1) => `import { from } from "caravanserai/routes";
      export const routes = [from("master:clock:timer:tick?delay=0&period=10").process(async () => {
        process.emit("tick", "${node}", ${revision});
        await new Promise((resolve) => setTimeout(resolve, 30));
        process.emit("tick", "${node}", ${revision});
      })];`;
    const watchTicks = () => {
      const ticks = { turns: [], revision: 0, count: 0 };
      const note = (node, revision) => {
        if (ticks.turns.at(-1) !== node) ticks.turns.push(node);
        Object.assign(ticks, { revision, count: ticks.count + 1 });
      };
      process.on("tick", note);
      endings.push(() => process.off("tick", note));
      return ticks;
    };
    const pair = async (urlOfFirst) => {
      const ticks = watchTicks();
      const a = await join("a", urlOfFirst);
      const b = await join("b");
      await a.deploy("clock.ts", ticking("a"));
      await until(() => ticks.count > 0);
      await b.deploy("clock.ts", ticking("b"));
      await until(
        async () =>
          (await nodesOf(a)).filter(({ revisions }) => revisions.some(({ bundle }) => bundle === "clock")).length === 2,
      );
      return { a, b, ticks };
    };

    it("runs on one container, shows which, and passes on when that one stops its route", async () => {
      const { a, b, ticks } = await pair();
      // Each container tells of its bundles at its next round.
      const listed = /^a: up.*\n +leads +clock\n +runs +[^]*clock 0\.0\.0 \w{8} Active[^]*\nb \(this one\): up/;
      await until(async () => listed.test(await b.exec("cluster:node-list")), `cluster:node-list to match ${listed}`);
      expect(await b.exec("bundle:diag clock")).to.include("stands by for clock");
      expect(ticks.turns).to.eql(["a"]);
      await a.exec("bundle:stop clock");
      await until(() => ticks.turns.length > 1);
      await b.deploy("clock.ts", ticking("b", 2));
      await until(() => ticks.revision === 2);
      expect([ticks.turns, await leaders(a)]).to.eql([["a", "b"], "b"]);
    });

    it("stops a leader that is cut off, unaware that its lock is gone, before the next one starts", async () => {
      const pairs = [];
      let cut = false;
      const relay = createServer((near) => {
        const far = cut ? undefined : connect(postgres.port, "127.0.0.1").on("error", () => undefined);
        pairs.push([near.on("error", () => undefined), far]);
        far?.pipe(near).pipe(far);
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      endings.push(() => relay.close());
      const { a, ticks } = await pair(postgres.url.replace(`:${postgres.port}/`, `:${relay.address().port}/`));
      cut = true;
      for (const [near, far] of pairs) {
        near.unpipe();
        far.unpipe().destroy();
      }
      await until(() => ticks.turns.length > 1);
      expect(await a.exec("bundle:diag")).to.include("out of the cluster");
      cut = false;
      for (const [near] of pairs) near.destroy();
      await until(async () => !(await a.exec("bundle:diag")).includes("out of the cluster"));
      expect(ticks.turns).to.eql(["a", "b"]);
    });

    it("has no leader while the database is down, and one afterwards", async () => {
      const { a, b, ticks } = await pair();
      await postgres.stop();
      for (const box of [a, b]) await until(async () => (await box.exec("bundle:diag clock")).includes("stands by"));
      const { count } = ticks;
      await postgres.start();
      await until(() => ticks.count > count + 20);
      expect(await leaders(a)).to.equal(ticks.turns.at(-1));
      expect(ticks.turns.length).to.be.at.most(2);
    });

    it("passes on from a frozen process, which takes nothing more when it thaws, and from a killed one", async () => {
      await postgres.query("create table ticks (id serial, node text)");
      const route = (node) =>
        routesXml(
          routeXml(
            "master:clock:timer:tick?delay=0&period=200",
            toXml(`sql:insert into ticks (node) values ('${node}')?dataSource=#db`),
          ),
        );
      const rows = async () =>
        (await postgres.query("select node from ticks order by id")).map(({ node }) => node).join("");
      const nodes = [];
      for (const name of ["a", "b"]) {
        nodes.push(await startNode(clusterEtc(name, postgres.url), { "clock.xml": route(name) }));
        endings.push(nodes.at(-1).stop.bind(undefined, "SIGKILL"));
        await until(rows);
      }
      const [a, b] = nodes;
      const { length } = await rows();
      await until(async () => (await rows()).length > length);
      a.signal("SIGSTOP");
      await until(async () => (await rows()).includes("b"));
      expect((await b.nodes()).map(({ state }) => state)).to.eql(["lost", "up"]);
      a.signal("SIGCONT");
      await until(async () => (await b.nodes()).every(({ state }) => state === "up"));
      // The one tick that the freeze may have caught in flight cannot be called back.
      expect(await rows()).to.match(/^a+b+a?b*$/);
      await b.stop("SIGKILL");
      await until(async () => (await rows()).endsWith("aaa"));
    });

    it("says what is wrong with a route, or with the cluster's database", async () => {
      const box = await startContainer({ features: ["camel-core"] });
      endings.push(() => box.stop());
      const refusal = async (uri) =>
        (await rejection(box.deploy("clock.xml", routesXml(routeXml(uri, toXml("mock:out")))))).message;
      expect(await refusal("master:timer")).to.include("needs a lock's name and an endpoint");
      expect(await refusal("master:clock:timer:tick?perod=5")).to.include('Did you mean "period"?');
      expect(await refusal("master:clock:timer:tick")).to.include("etc/datasource-cluster.cfg");
      await box.container.config.set("datasource-cluster", { url: postgres.url });
      await until(() => box.mock("out").received.length > 0);
    });
  });

  describe("a table poller or a cron schedule", () => {
    const counts = (boxes, name) => boxes.map((box) => box.mock(name).received.length);

    it("runs in one container at a time, also through PgBouncer, unless it says otherwise", async () => {
      await postgres.query("create table ticks (id int, done boolean default false)");
      const bouncer = await startPgBouncer(postgres);
      endings.push(() => bouncer.stop());
      const poll =
        "sql:select id from ticks where not done?dataSource=#db&amp;delay=20&amp;initialDelay=0&amp;onConsume=update ticks set done = true where id = :#id";
      const routes = routesXml(
        `<route><from uri="${poll}"/><delay><constant>10</constant></delay>${toXml("mock:rows")}</route>`,
        routeXml("cron:one?schedule=*+*+*+*+*+*", toXml("mock:one")),
        `<route><from uri="quartz:all?cron=*+*+*+*+*+?&amp;everyContainer=true"/>${toXml("mock:all")}</route>`,
      );
      const boxes = [await join("a", bouncer.url), await join("b", bouncer.url)];
      await boxes[0].deploy("work.xml", routes);
      await until(async () => (await nodesOf(boxes[0]))[0].leads.length === 2);
      await boxes[1].deploy("work.xml", routes);
      const addRows = async (first) => {
        await postgres.query(`insert into ticks select generate_series(${first}, ${first + 19})`);
        await until(async () => (await postgres.query("select from ticks where not done")).length === 0);
      };
      await addRows(1);
      await until(() => counts(boxes, "all")[1] > 1 && counts(boxes, "one")[0] > 0);
      expect([counts(boxes, "rows"), counts(boxes, "one")[1]]).to.eql([[20, 0], 0]);
      await boxes[0].exec("bundle:stop work.xml");
      await addRows(21);
      await until(() => counts(boxes, "one")[1] > 0);
      expect(counts(boxes, "rows")).to.eql([20, 20]);
    });
  });

  describe("shared state", () => {
    const aggregate = (
      completion,
    ) => `<aggregate aggregationRepository="jdbc:db" aggregationStrategy="#class:GroupedBodyAggregationStrategy" ${completion}>
      <correlationExpression><header>order</header></correlationExpression>${toXml("mock:out")}</aggregate>`;
    const deployOn = async (steps, ...names) => {
      const boxes = [];
      for (const name of names) {
        boxes.push(await join(name));
        await boxes.at(-1).deploy("orders.xml", routesXml(routeXml("direct:in", steps, "orders")));
        await until(async () => (await leaders(boxes[0])) === names[0]);
      }
      return boxes;
    };
    const send = (box, order, body) => box.request("direct:in", { body, headers: { order } });
    const groupsOf = (...boxes) => boxes.flatMap((box) => box.mock("out").received.map(({ body }) => body));
    const stored = async () => (await postgres.query("select from serai_aggregate_inputs")).length;

    it("merges what arrives at different containers, without the duplicates among it", async () => {
      const steps = `<idempotentConsumer idempotentRepository="jdbc:db"><simple>\${body}</simple>${aggregate('completionSize="4"')}</idempotentConsumer>`;
      const boxes = await deployOn(steps, "a", "b");
      const orders = Array.from({ length: 50 }, (_, order) => [0, 1, 2, 3].map((line) => `${order}.${line}`));
      await Promise.all(
        orders.map(async (lines, order) => {
          for (const [index, line] of lines.entries())
            await Promise.all(
              index === 1 ? boxes.map((box) => send(box, order, line)) : [send(boxes[index % 2], order, line)],
            );
        }),
      );
      await until(async () => groupsOf(...boxes).length >= 50 && (await stored()) === 0);
      expect(groupsOf(...boxes)).to.have.deep.members(orders);
    });

    it("runs a step outside the transaction once for duplicates on two containers, while their neighbours fail", async () => {
      await postgres.query("create table ticks (n int)");
      const failing = "<filter><simple>${body} == 'bad'</simple><rollback/></filter>";
      const steps = `<idempotentConsumer idempotentRepository="jdbc:db"><header>order</header>${toXml("mock:out")}
        ${toXml("sql:insert into ticks values (:#order)?dataSource=#db")}${failing}</idempotentConsumer>`;
      const boxes = [await join("a"), await join("b")];
      for (const [index, box] of boxes.entries()) {
        await box.deploy("twice.xml", routesXml(routeXml("direct:in", steps, "twice")));
        await send(box, -1 - index, "first");
      }
      const orders = Array.from({ length: 60 }, (_, order) => order);
      await Promise.all(
        boxes.flatMap((box) =>
          orders.map((order) => (order % 10 === 0 ? rejection(send(box, order, "bad")) : send(box, order, order))),
        ),
      );
      const good = orders.filter((order) => order % 10 !== 0);
      expect(groupsOf(...boxes).filter(Number.isInteger)).to.have.members(good);
      expect((await postgres.query("select n from ticks where n >= 0 order by n")).map(({ n }) => n)).to.eql(good);
    });

    const unnamed = (
      repository = "",
    ) => `<idempotentConsumer ${repository && `idempotentRepository="${repository}"`}><simple>\${body}</simple>
      ${aggregate('completionSize="3"').replace('aggregationRepository="jdbc:db"', repository && `aggregationRepository="${repository}"`)}</idempotentConsumer>`;

    it("shares the state of steps that name no repository", async () => {
      const [a, b] = await deployOn(unnamed(), "a", "b");
      for (const [box, line] of [
        [a, "a1"],
        [b, "a1"],
        [b, "b2"],
        [a, "a3"],
      ])
        await send(box, "order", line);
      await until(async () => groupsOf(a, b).length === 1 && (await stored()) === 0);
      expect(groupsOf(a, b)).to.eql([["a1", "b2", "a3"]]);
    });

    it("leaves a step its own state if it names journal:", async () => {
      const boxes = [await join("a"), await join("b")];
      for (const box of boxes)
        await box.deploy("orders.xml", routesXml(routeXml("direct:in", unnamed("journal:"), "orders")));
      for (const line of ["1", "2", "3"]) for (const box of boxes) await send(box, "order", line);
      expect(groupsOf(...boxes)).to.eql([
        ["1", "2", "3"],
        ["1", "2", "3"],
      ]);
    });

    it("brings a running route's keys and open groups into the cluster, and goes back to the journal without its database", async () => {
      const box = await startContainer({ features: ["camel-core"] });
      endings.push(() => box.stop());
      await box.deploy("orders.xml", routesXml(routeXml("direct:in", unnamed(), "orders")));
      await send(box, "order", "early");
      await box.exec("feature:install cluster");
      await send(box, "order", "before");
      await box.container.config.set("datasource-cluster", { url: postgres.url });
      await until(async () => (await stored()) === 2);
      for (const line of ["early", "after"]) await send(box, "order", line);
      await until(async () => groupsOf(box).length === 1 && (await stored()) === 0);
      await box.exec("config:delete datasource-cluster");
      for (const line of ["x", "y", "z"]) await send(box, "order", line);
      expect(groupsOf(box)).to.eql([
        ["early", "before", "after"],
        ["x", "y", "z"],
      ]);
    });

    it("makes a route wait while the cluster's data source is broken", async () => {
      const node = await startNode(
        { "datasource-cluster.cfg": "url = ${secret:absent}\n" },
        { "orders.xml": routesXml(routeXml("direct:in", unnamed(), "orders")) },
      );
      endings.push(() => node.stop());
      expect(await node.client("bundle:diag orders.xml"))
        .to.include("Waiting")
        .and.include('data source "cluster"');
    });

    it("takes more messages at once than the pool has connections, with rows in a data source of the same settings", async () => {
      await postgres.query("create table ticks (n int)");
      const settings = `url = ${postgres.url}\nmaxConnections = 3\n`;
      const box = await startContainer({
        features: ["cluster"],
        etc: { "datasource-cluster.cfg": settings, "datasource-db.cfg": settings },
      });
      endings.push(() => box.stop());
      const steps = `<idempotentConsumer><header>order</header>${toXml("sql:insert into ticks values (:#order)?dataSource=#db")}</idempotentConsumer>`;
      await box.deploy("crowd.xml", routesXml(routeXml("direct:in", steps)));
      await Promise.all(Array.from({ length: 40 }, (_, index) => send(box, index % 20)));
      expect(await postgres.query("select count(*)::int from ticks")).to.eql([{ count: 20 }]);
    });

    it("keeps the key of a failed message with removeOnFailure=false", async () => {
      const box = await join("a");
      await box.deploy(
        "once.xml",
        routesXml(
          routeXml(
            "direct:in",
            `<idempotentConsumer removeOnFailure="false"><simple>\${body}</simple>${toXml("mock:out")}<rollback/></idempotentConsumer>`,
          ),
        ),
      );
      await rejection(send(box, "order", "1"));
      await send(box, "order", "1");
      expect(groupsOf(box)).to.eql(["1"]);
    });

    it("keeps no key when rows in another data source fail to commit", async () => {
      await postgres.query(
        "create table ticks (n int unique deferrable initially deferred); insert into ticks values (1)",
      );
      const insert = toXml("sql:insert into ticks values (:#order)?dataSource=#db");
      const box = await join("a");
      await box.deploy(
        "orders.xml",
        routesXml(
          routeXml(
            "direct:in",
            `<idempotentConsumer idempotentRepository="jdbc:cluster"><constant>key</constant>${insert}</idempotentConsumer>`,
          ),
        ),
      );
      expect((await rejection(send(box, 1))).message).to.include("duplicate");
      await send(box, 2);
      expect(await postgres.query("select n from ticks order by n")).to.eql([{ n: 1 }, { n: 2 }]);
    });

    it("keeps a message that cannot be merged, says so, and goes on", async () => {
      const sized = aggregate("").replace(
        "</correlationExpression>",
        "$&<completionPredicate><simple>${bodyAs(Integer)} > 0</simple></completionPredicate>",
      );
      const [box] = await deployOn(sized.replace("<aggregate ", '<aggregate eagerCheckCompletion="true" '), "a");
      for (const body of ["0", "many", "1"]) await send(box, "order", body);
      await until(async () => groupsOf(box).length === 1 && (await stored()) === 1);
      expect(groupsOf(box)).to.eql([["0", "1"]]);
      expect(await box.exec("bundle:diag orders.xml")).to.match(/could not be merged.*many/);
    });

    it("hands open groups to the next leader, where they complete by size and by time", async () => {
      const [a, b] = await deployOn(aggregate('completionSize="3" completionTimeout="4s"'), "a", "b");
      await send(a, "full", 1);
      await send(b, "full", 2);
      await send(a, "short", Buffer.from([0, 255]));
      await until(() => a.container.services.get("camel.Admin").groups().length === 2);
      await a.stop();
      await send(b, "full", 3);
      await until(async () => groupsOf(b).length === 2 && (await stored()) === 0);
      expect(groupsOf(b)).to.eql([[1, 2, 3], [Buffer.from([0, 255])]]);
    });
  });
});
