import { from } from "caravanserai/routes";

/** As order.json describes it. The total is text, so that no cent is rounded away. */
export interface Order {
  id: string;
  customer: string;
  total: string;
}

export const store = [
  from("direct:store", { id: "store" })
    .validate("order.json")
    .bodyAs<Order>()
    .setHeader("orderId", (x) => x.body.id)
    // The id, the row and the message commit together. An order that comes again is skipped.
    .idempotentConsumer((x) => x.body.id, { idempotentRepository: "jdbc:shop" })
    .id("once")
    .to("sql:insert into orders (id, customer, total) values (:#id, :#customer, :#total)?dataSource=#shop")
    .marshal("json")
    .to("jms:queue:orders.accepted")
    .log("Stored order ${header.orderId}")
    .end(),
];
