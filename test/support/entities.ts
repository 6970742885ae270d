// The entities of a small shop. test/interop/camel/java/JpaJudge.java has the same ones with annotations.
export const SHOP = `
export class Stamped {
  static jpa = { mappedSuperclass: true, fields: { origin: "String" }, prePersist(entity) { entity.origin ??= "route"; } };
}
export class Address {
  static jpa = { embeddable: true, fields: { street: "String", city: "String" } };
}
export class Customer {
  static jpa = {
    fields: {
      code: { type: "String", id: true, length: 10 },
      name: { type: "String", nullable: false },
      vip: "boolean",
      address: { embedded: Address, columns: { city: "town" } },
      orders: { oneToMany: () => Purchase, mappedBy: "customer" },
    },
  };
}
export class Purchase extends Stamped {
  static jpa = {
    name: "Order",
    table: "orders",
    fields: {
      id: { type: "Long", id: true, generated: { sequence: "orders_seq", allocationSize: 50 } },
      version: { type: "int", version: true },
      state: { enum: ["NEW", "PAID", "SENT"], enumerated: "STRING" },
      priority: { enum: ["LOW", "HIGH"] },
      total: { type: "BigDecimal", precision: 20, scale: 2 },
      due: "LocalDate",
      placed: { type: "LocalDateTime", column: "placed_at" },
      customer: { manyToOne: Customer },
      lines: { oneToMany: () => Line, mappedBy: "order", cascade: "ALL", orphanRemoval: true, orderBy: "sku" },
    },
    queries: { inState: "select o from Order o where o.state = :state order by o.id" },
  };
}
export class Line {
  static jpa = {
    table: "order_line",
    fields: {
      id: { type: "long", id: true, generated: "identity" },
      sku: { type: "String", nullable: false },
      quantity: "int",
      order: { manyToOne: Purchase, nullable: false },
    },
  };
}
export class Job {
  static jpa = {
    fields: { id: { type: "int", id: true }, name: "String", step: "String" },
    preConsumed(job) { job.step = "taken"; },
    consumed(job) { job.step += " and done"; },
  };
}
export class Note {
  static jpa = { fields: { id: { type: "long", id: true, generated: "identity" }, text: "String", written: "Instant" } };
}
`;

export const persistenceXml = (
  content = "",
  action = "update",
) => `<persistence xmlns="https://jakarta.ee/xml/ns/persistence" version="3.0">
<persistence-unit name="shop">${content}
  <properties><property name="hibernate.hbm2ddl.auto" value="${action}"/></properties>
</persistence-unit></persistence>`;
