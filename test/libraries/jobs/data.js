// Databases, validators and small tools for data.
export default {
  async "@electric-sql/pglite"() {
    const { PGlite } = await import("@electric-sql/pglite");
    const database = new PGlite();
    const { rows } = await database.query("select 2 + 2 as n");
    await database.close();
    return rows;
  },
  async "sql.js"() {
    const { default: load } = await import("sql.js");
    return new (await load()).Database().exec("select 2 + 2 as n");
  },
  async typeorm() {
    const { DataSource, EntitySchema } = await import("typeorm");
    const Order = new EntitySchema({ name: "Order", columns: { id: { type: Number, primary: true } } });
    const source = await new DataSource({ type: "sqljs", entities: [Order], synchronize: true }).initialize();
    await source.getRepository(Order).save({ id: 7 });
    return source.getRepository(Order).find();
  },
  async "drizzle-orm"() {
    const { eq } = await import("drizzle-orm");
    const { QueryBuilder, pgTable, integer } = await import("drizzle-orm/pg-core");
    const orders = pgTable("orders", { id: integer() });
    return new QueryBuilder().select().from(orders).where(eq(orders.id, 7)).toSQL();
  },
  async kysely() {
    const kysely = await import("kysely");
    const dialect = {
      createAdapter: () => new kysely.PostgresAdapter(),
      createDriver: () => new kysely.DummyDriver(),
      createQueryCompiler: () => new kysely.PostgresQueryCompiler(),
    };
    return new kysely.Kysely({ dialect }).selectFrom("orders").select("id").where("id", "=", 7).compile().sql;
  },
  async knex() {
    const { default: knex } = await import("knex");
    return knex({ client: "pg" })("orders").where({ id: 7 }).toString();
  },
  async sequelize() {
    const { Sequelize, DataTypes } = await import("sequelize");
    const Order = new Sequelize({ dialect: "postgres" }).define("order", {
      sku: { type: DataTypes.TEXT, allowNull: false },
    });
    return Order.build({})
      .validate()
      .catch((error) => error.message);
  },
  async pg() {
    const { default: pg } = await import("pg");
    return [pg.escapeLiteral("it's"), pg.types.getTypeParser(1007)("{1,2}")];
  },
  async mongoose() {
    const { default: mongoose } = await import("mongoose");
    const schema = new mongoose.Schema(
      { sku: { type: String, required: true } },
      { autoCreate: false, autoIndex: false },
    );
    return new (mongoose.model("Order", schema))({}).validate().catch((error) => error.message);
  },
  async zod() {
    const { z } = await import("zod");
    return z.object({ n: z.number() }).safeParse({ n: "4" }).error.issues;
  },
  async ajv() {
    const { default: Ajv } = await import("ajv");
    const fits = new Ajv().compile({ type: "object", required: ["n"] });
    return [fits({}), fits.errors];
  },
  async joi() {
    const { default: Joi } = await import("joi");
    return Joi.object({ mail: Joi.string().email() }).validate({ mail: "x" }).error.message;
  },
  async valibot() {
    const { safeParse, object, number } = await import("valibot");
    return safeParse(object({ n: number() }), { n: "4" }).issues[0].message;
  },
  async "class-validator"() {
    const { IsEmail, validate } = await import("class-validator");
    class Customer {
      mail = "x";
    }
    IsEmail()(Customer.prototype, "mail");
    return (await validate(new Customer())).map(String);
  },
  async "lodash-es"() {
    const { groupBy } = await import("lodash-es");
    return groupBy([1.1, 1.2, 2.3], Math.floor);
  },
  async "date-fns"() {
    const { addBusinessDays, format } = await import("date-fns");
    const { de } = await import("date-fns/locale");
    return format(addBusinessDays(new Date(2027, 0, 1), 3), "PPPP", { locale: de });
  },
  async luxon() {
    const { DateTime } = await import("luxon");
    return DateTime.fromISO("2027-01-01T12:00Z").setZone("Asia/Tokyo").toISO();
  },
  async "decimal.js"() {
    const { default: Decimal } = await import("decimal.js");
    return new Decimal("0.1").plus("0.2").toString();
  },
  async uuid() {
    const { v5 } = await import("uuid");
    return v5("orders.example", v5.DNS);
  },
  async rxjs() {
    const { firstValueFrom, range, toArray } = await import("rxjs");
    return firstValueFrom(range(1, 3).pipe(toArray()));
  },
  async jsonata() {
    const { default: jsonata } = await import("jsonata");
    return jsonata("$sum(lines.qty)").evaluate({ lines: [{ qty: 1 }, { qty: 3 }] });
  },
  async jose() {
    const { SignJWT } = await import("jose");
    return new SignJWT({ n: 4 }).setProtectedHeader({ alg: "HS256" }).sign(Buffer.alloc(32));
  },
  async openpgp() {
    const { encrypt, decrypt, createMessage, readMessage } = await import("openpgp");
    const armoredMessage = await encrypt({ message: await createMessage({ text: "tea" }), passwords: ["made-up"] });
    return (await decrypt({ message: await readMessage({ armoredMessage }), passwords: ["made-up"] })).data;
  },
  async protobufjs() {
    const { default: protobuf } = await import("protobufjs");
    const Order = protobuf.parse('syntax = "proto3"; message Order { int64 id = 1; }').root.lookupType("Order");
    return Order.decode(Order.encode({ id: 7 }).finish()).toJSON();
  },
  async avsc() {
    const { default: avro } = await import("avsc");
    return avro.Type.forValue({ id: 7 }).toBuffer({ id: 7 }).toString("hex");
  },
};
