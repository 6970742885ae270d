// Where Camel turns XML into an object of a JAXB class without an unmarshal step.
import { expect } from "chai";
import { route, routesXml, useFlows } from "../../../support/flows.ts";

const FILES = {
  "com/acme/Order.ts": 'export class Order { static xml = { root: true, fields: { id: "int", customer: "string" } }; }',
  "Clerk.ts": `import type { Order } from "./com/acme/Order.ts";
    export class Clerk {
      place(order: Order) { return order.id + 1; }
      untyped(order) { return typeof order; }
    }`,
};
const ORDER = "<order><id>7</id><customer>Ada</customer></order>";

describe("XML as a class", () => {
  const flows = useFlows();
  const through = async (steps) => {
    await flows.box.deploy("shop", { ...FILES, "routes.xml": routesXml(route("direct:in", steps)) });
    return (await flows.box.request("direct:in", { body: ORDER })).body;
  };

  it("is read for Simple's bodyAs, with a warning where the class has no layout", async () => {
    expect(await through("<setBody><simple>${bodyAs(com.acme.Order).getCustomer()}</simple></setBody>")).to.equal(
      "Ada",
    );
    expect(await through("<setBody><simple>${bodyAs(com.other.Bill)}</simple></setBody>")).to.equal(ORDER);
    expect(await flows.box.exec("log:display")).to.contain("Nothing is converted to com.other.Bill");
  });

  it("is read for a bean whose parameter is declared as one, or whose call names it", async () => {
    expect(await through('<bean beanType="Clerk" method="place"/>')).to.equal(8);
    expect(await through('<bean beanType="Clerk" method="untyped(com.acme.Order.class)"/>')).to.equal("object");
    expect(await through('<bean beanType="Clerk" method="untyped"/>')).to.equal("string");
  });
});
