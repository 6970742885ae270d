// What WSO2's database connector must do on every database.
import { expect } from "chai";
import { parametersOf } from "./file-connector.ts";
import { inSequence, proxy, textOf } from "./synapse.ts";

export const db = (name, parameters = {}) => `<db.${name} configKey="Shop">${parametersOf(parameters)}</db.${name}>`;

/** `database` gives the URL, the type of a generated key, and how to ask for the isolation level. */
export function runsStatements(synapse, database) {
  const fault = `<faultSequence>${db("rollbackTransaction")}${textOf("$ctx:ERROR_CODE")}<respond/></faultSequence>`;
  const run = async (mediators, message = {}) => {
    const connection = `<localEntry key="Shop"><db.init><dbUrl>${database().url}</dbUrl></db.init></localEntry>`;
    await synapse.deploy(proxy("P", inSequence(`${mediators}<respond/>`) + fault), connection);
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
  return run;
}
