// No Oracle server can run here. The real driver talks to a listener that turns it down, and a stand-in for the driver
// records how it is used.
import { once } from "node:events";
import { createServer } from "node:net";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { copyDriver } from "../../../support/drivers.ts";
import { rejection, temporaryFolder } from "../../../support/index.ts";
import { context, route, sourceIn, to } from "../../../support/sql.ts";

/** A packet of Oracle Net that refuses a connection, as a listener does for a SID that it does not know. */
function refusal() {
  const reason = Buffer.from("(DESCRIPTION=(ERR=12505))");
  return Buffer.concat([Buffer.of(0, 12 + reason.length, 0, 0, 4, 0, 0, 0, 0x22, 0, 0, reason.length), reason]);
}

describe("Oracle, with the real driver", () => {
  let box, listener, port, heard;
  const configure = (url) => box.container.config.set("datasource-db", { url, user: "scott", password: "tiger-7" });
  before(async () => {
    listener = createServer((socket) => {
      socket.on("error", () => undefined);
      socket.on("data", (bytes) => {
        heard += bytes.toString("latin1");
        if (heard.includes("CONNECT_DATA")) socket.end(refusal());
      });
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    ({ port } = listener.address());
    box = await startContainer({ features: ["camel-jdbc"] });
  });
  after(async () => {
    await box.stop();
    listener.close();
  });

  it("waits for its driver, and then takes a pool's bean with a SID", async () => {
    heard = "";
    const pool = `<bean id="dataSource" class="org.apache.commons.dbcp.BasicDataSource">
      <property name="driverClassName" value="oracle.jdbc.OracleDriver"/><property name="url" value="jdbc:oracle:thin:@127.0.0.1:${port}:xe"/>
      <property name="username" value="scott"/><property name="password" value="tiger-7"/></bean>`;
    const flow = context(route("direct:in", to("jdbc:dataSource?resetAutoCommit=false")), pool);
    expect((await rejection(box.deploy("flow.xml", flow))).message).to.include("feature:install oracle-driver");
    copyDriver(box.home, "oracledb");
    await box.container.deploy.sync();
    const failure = await rejection(box.request("direct:in", { body: "insert into perf values (1)" }));
    expect(failure.message).to.match(/cannot be reached.*SID "xe" is not registered/s);
    expect(heard).to.include("(SID=xe)");
    await box.undeploy("flow.xml");
  });

  it("reaches the listener by every form of URL", async () => {
    const descriptor = (service) =>
      `(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=127.0.0.1)(PORT=${port}))(CONNECT_DATA=(SERVICE_NAME=${service})))`;
    const folder = temporaryFolder({ "tnsnames.ora": `erp = ${descriptor("s4")}\n` });
    const targets = [
      `//127.0.0.1:${port}/s0`,
      `127.0.0.1:${port}/s1`,
      `tcp://127.0.0.1:${port}/s2?retry_count=0&lowerCaseColumns=true`,
      descriptor("s3"),
      `erp?TNS_ADMIN=${folder}`,
    ];
    for (const [index, target] of targets.entries()) {
      heard = "";
      await configure(`jdbc:oracle:thin:@${target}`);
      expect((await rejection(sourceIn(box).query("select 1 from dual"))).name).to.equal("Outage");
      expect(heard, target).to.include(`(SERVICE_NAME=s${index})`);
    }
  });

  it("shows no password of a URL, and refuses what it would have to ignore", async () => {
    heard = "";
    await configure(`oracle:thin:scott/"in@url-9"@127.0.0.1:${port}:xe`);
    expect(await box.exec("jdbc:ds-list; config:list datasource-db; log:display")).to.not.include("url-9");
    expect((await rejection(configure("jdbc:oracle:oci:@erp"))).message).to.include("thin");
    expect(
      (await rejection(configure(`jdbc:oracle:thin:@//127.0.0.1:${port}/s?oracle.net.encryption_client=REQUIRED`)))
        .message,
    ).to.include("not supported");
  });
});

const STAND_IN = `const types = { DB_TYPE_NUMBER: "number", DB_TYPE_CLOB: "clob", DB_TYPE_NCLOB: "nclob", DB_TYPE_BLOB: "blob", DB_TYPE_JSON: "json" };
module.exports = { ...types, STRING: "string", BUFFER: "buffer", getConnection: async () => globalThis.oracleConnection };`;

describe("Oracle, with a stand-in for the driver", () => {
  let box, calls, answer;
  const record =
    (name) =>
    async (text, binds = [], options = {}) => {
      if (text?.startsWith("alter session")) return {};
      calls.push(
        [
          text ?? name,
          ...(binds.length > 0 ? [JSON.stringify(binds)] : []),
          ...(options.autoCommit ? ["and commit"] : []),
        ].join(" "),
      );
      return (await answer(name, options)) ?? {};
    };
  before(async () => {
    globalThis.oracleConnection = Object.fromEntries(
      ["execute", "executeMany", "commit", "rollback", "close"].map((name) => [name, record(name)]),
    );
    box = await startContainer({
      features: ["jdbc"],
      etc: { "datasource-db.cfg": "url = jdbc:oracle:thin:@127.0.0.1:1:xe\nmaxConnections = 1" },
    });
    await box.deploy("oracledb", {
      "package.json": '{ "name": "oracledb", "version": "26.0.0" }',
      "index.js": STAND_IN,
    });
  });
  beforeEach(() => {
    calls = [];
    answer = () => undefined;
  });
  after(async () => {
    await box.stop();
    delete globalThis.oracleConnection;
  });

  it("numbers parameters outside quotes, and commits only outside a transaction", async () => {
    await sourceIn(box).query("update t set a = q'[it's?]', b = ? where \"c?\" = ?; ", [true, { a: 1 }]);
    await sourceIn(box).transaction((transaction) => transaction.query("{call close_day(?)}", [7]));
    expect(calls).to.eql([
      `update t set a = q'[it's?]', b = :1 where "c?" = :2 [1,"{\\"a\\":1}"] and commit`,
      "begin close_day(:1); end; [7]",
      "commit",
    ]);
  });

  it("undoes the rows of a batch that have passed, and names the one that failed", async () => {
    answer = (name) =>
      name === "executeMany" && { batchErrors: [{ message: "ORA-00001: unique constraint violated", offset: 1 }] };
    const batch = (on) => rejection(on.batch("insert into t values (?)", [[1], ["1"]]));
    expect(await batch(sourceIn(box))).to.include({ sqlState: "23505", row: 1 });
    await sourceIn(box).transaction(async (transaction) => {
      await transaction.query("delete from t");
      await batch(transaction);
    });
    const insert = 'insert into t values (:1) [["1"],["1"]]';
    expect(calls).to.eql([
      insert,
      "rollback",
      "delete from t",
      "savepoint serai_rows",
      insert,
      "rollback to serai_rows",
      "commit",
    ]);
  });

  it("keeps every digit of a number", async () => {
    const metaData = [
      ["ID", 0],
      ["PRICE", 2],
      ["AVERAGE", -127],
    ].map(([name, scale]) => ({ name, scale, dbType: "number" }));
    answer = (_name, { fetchTypeHandler }) => {
      expect(fetchTypeHandler(metaData[0])).to.eql({ type: "string" });
      return { metaData, resultSet: { getRows: () => [["9007199254740993", "5", "0.25"]], close: () => undefined } };
    };
    expect((await sourceIn(box).query("select * from t")).rows).to.eql([
      { ID: 9007199254740993n, PRICE: "5", AVERAGE: "0.25" },
    ]);
  });

  it("tells an outage from a failure, and from what can never pass", async () => {
    const failureOf = (message) => {
      answer = (name) => name === "execute" && Promise.reject(new Error(message));
      return rejection(sourceIn(box).query("delete from t"));
    };
    expect(await failureOf("ORA-12899: value too large for column")).to.include({ sqlState: "22001", permanent: true });
    expect(await failureOf("ORA-00942: table or view does not exist"))
      .to.include({ sqlState: "42000" })
      .and.not.have.property("permanent");
    expect((await failureOf("ORA-01653: unable to extend table")).message).to.include("has a full tablespace");
    expect((await failureOf("NJS-500: connection to Oracle Database was closed")).name).to.equal("Outage");
  });
});
