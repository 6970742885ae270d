// What WSO2's database connector must do on every database.
import { expect } from "chai";
import { parametersOf } from "./file-connector.ts";
import { call, post } from "./http.ts";
import { rejection, until } from "./index.ts";
import { address, definitions, inSequence, proxy, textOf } from "./synapse.ts";

export const QUICK_DRAIN = { "serai.cfg": "drainTimeout = 200ms" };

export const db = (name, parameters = {}) => `<db.${name} configKey="Shop">${parametersOf(parameters)}</db.${name}>`;

/** `database` gives the URL, the type of a generated key, and how to ask for the isolation level. */
export function runsStatements(synapse, database) {
  const fault = `<faultSequence>${db("rollbackTransaction")}${textOf("$ctx:ERROR_CODE")}<respond/></faultSequence>`;
  const connection = (key = "Shop") =>
    `<localEntry key="${key}"><db.init><dbUrl>${database().url}</dbUrl></db.init></localEntry>`;
  const run = async (mediators, message = {}) => {
    await synapse.deploy(proxy("P", inSequence(`${mediators}<respond/>`) + fault), connection());
    return JSON.parse((await synapse.send(JSON.stringify(message))).text);
  };
  const answered = { responseVariable: "result", overwriteBody: true };
  const names = db("select", { query: "select name from people order by id", ...answered });
  const add = (name) =>
    db("executeQuery", { query: `insert into people (name) values ('${name}')`, responseVariable: "r" });

  it("binds the values of queries, prepared statements and tables", async () => {
    const name = `O'Brien", "x'); drop table people; --`;
    const created = db("executeQuery", {
      query: `create table people (id ${database().key}, name text, age int)`,
      responseVariable: "r",
    });
    const inserted = await run(
      created +
        db("insert", {
          query: "insert into people (name, age) values ('Mr ${payload.name}''s', ${payload.age})",
          ...answered,
        }),
      { name, age: 7 },
    );
    expect([inserted.affectedRows, Object.values(inserted.generatedKeys[0])[0]]).to.eql([1, 1]);
    const changing = db("update", {
      preparedStmt: "update people set age = ? where id = ?",
      queryType: "offline",
      columns: '[["age", "${payload.age}", "INTEGER"], ["id", "1", "INTEGER"],]',
      responseVariable: "r",
    });
    const selecting = db("select", {
      query: "select name, age from people where age = ${payload.age} limit 5",
      preparedStmt: "select name, age from people where age = ? limit ?",
      columnNames: "age",
      columnTypes: "INT",
      age: "{${payload.age}}",
      limit: 5,
      ...answered,
    });
    expect(await run(changing + selecting, { age: 8 })).to.eql({ rows: [{ name: `Mr ${name}'s`, age: 8 }] });
    const deleting = db("executeQuery", {
      query: "delete from people where name = ?",
      isPreparedStatement: true,
      parameters: '[["Mr ${payload.name}\'s", "VARCHAR"]]',
      responseVariable: "r",
    });
    expect(await run(deleting + names, { name })).to.eql({});
  });

  it("commits and rolls back, at the level that is asked for", async () => {
    const begin = db("beginTransaction", { isolationLevel: "TRANSACTION_SERIALIZABLE" });
    const level = db("select", { query: database().level, ...answered });
    expect(await run(begin + add("kept") + level + db("commitTransaction"))).to.eql({
      rows: [{ level: "SERIALIZABLE" }],
    });
    expect(await run(begin + add("undone") + db("select", { query: "selec 1" }))).to.equal(701111);
    expect(await run(begin + add("undone") + db("rollbackTransaction") + names)).to.eql({ rows: [{ name: "kept" }] });
  });

  const begin = db("beginTransaction");
  const onlyKept = { rows: [{ name: "kept" }] };

  it("stores no part of an iterate once another part has ended the transaction", async () => {
    const adding = db("executeQuery", {
      query: "insert into people (name, age) values ('part', ${payload.age})",
      responseVariable: "r",
    });
    const parts = (sequential) =>
      `<iterate expression="json-eval($.parts)" continueParent="true" sequential="${sequential}"><target><sequence>${adding}${adding}</sequence></target></iterate>`;
    const message = { parts: [{ age: 1 }, { age: "none" }, { age: 3 }] };
    for (const sequential of [true, false]) {
      await run(begin + parts(sequential) + db("commitTransaction"), message);
      expect(await run(names)).to.eql(onlyKept);
    }
    const counted = db("select", { query: "select count(*) as n from people", ...answered });
    const undone = db("rollbackTransaction");
    const reply = await run(begin + parts(true) + counted + undone, { parts: [{ age: 1 }, { age: 3 }] });
    expect(Number(reply.rows[0].n)).to.equal(5);
  });

  it("leaves no row and no lock after a flow that ends, loses its caller or is undeployed in a transaction", async () => {
    const locking = begin + db("update", { query: "update people set name = 'locked'", responseVariable: "r" });
    const touching = db("update", { query: "update people set age = 1", queryTimeout: 5, responseVariable: "r" });
    const { backEnd, box } = synapse;
    const slow = `${locking}<call>${address(backEnd.url)}</call>${add("late")}`;
    const other = proxy("Other", inSequence(`${touching}${names}<respond/>`));
    const stored = async () => JSON.parse((await post(`${box.base}/services/Other`, "application/json", "{}")).text);
    await box.deploy("other.xml", definitions(other.replaceAll('"Shop"', '"Too"'), connection("Too")));
    const deploy = (mediators) => synapse.deploy(proxy("P", inSequence(`${mediators}<respond/>`)), connection());
    await deploy(slow);
    backEnd.answer = () => ({ status: 200, headers: { "content-type": "application/json" }, body: "{}" });
    expect((await synapse.send("{}")).status).to.equal(500);
    expect(await stored()).to.eql(onlyKept);

    const caller = new AbortController();
    backEnd.answer = () => {
      caller.abort();
      return { status: 200, body: "" };
    };
    await rejection(call(`${box.base}/services/P`, { body: "", signal: caller.signal }));
    expect(await stored()).to.eql(onlyKept);

    await deploy(slow + db("commitTransaction"));
    backEnd.answer = () => new Promise(() => undefined);
    const hanging = synapse.send("{}").catch(() => undefined);
    await until(() => backEnd.requests.length === 3);
    await box.undeploy("synapse.xml");
    await hanging;
    expect(await stored()).to.eql(onlyKept);
  });
  return run;
}
