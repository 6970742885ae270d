// Compiled, never run: each line states the type that the builder must infer, or a call that it must refuse.
import { from, header, onException, rest, simple, tokenize, type ContextShare, type Steps } from "caravanserai/routes";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function bodyIs<Expected>(): <Body, Open>(
  steps: Steps<Body, Open>,
  ...proof: Same<Body, Expected> extends true ? [] : [wrong: Body]
) => void;

const Order = z.object({ id: z.string(), lines: z.array(z.object({ sku: z.string(), count: z.coerce.number() })) });
type Order = z.output<typeof Order>;
const orders = () => from("direct:a").validate(Order);

bodyIs<unknown>()(from("direct:a"));
bodyIs<Order>()(orders());
bodyIs<Order>()(
  orders()
    .validate((x) => x.body.lines.length > 0)
    .setHeader("id", (x) => x.body.id)
    .log("a")
    .to("jms:queue:a"),
);
bodyIs<string>()(orders().setBody((x) => x.body.id));
bodyIs<number>()(orders().setBody(async (x) => x.body.lines.length));
bodyIs<string>()(orders().setBody("text"));
bodyIs<number>()(orders().setBody(header<number>("n")));
bodyIs<unknown>()(orders().setBody(simple("${body}")));
bodyIs<unknown>()(orders().to("https://example.org"));
bodyIs<Buffer>()(orders().convertBodyTo("byte[]"));
bodyIs<Record<string, string>>()(from("file:in").unmarshal("csv", { useMaps: true }).split());
bodyIs<string[]>()(from("file:in").unmarshal("csv", { lazyLoad: true }).split());
bodyIs<Order["lines"][number]>()(orders().split((x) => x.body.lines));
bodyIs<string>()(orders().split(tokenize("\n"), { streaming: true }));
bodyIs<Order>()(
  orders()
    .split((x) => x.body.lines)
    .setBody(1)
    .end(),
);
bodyIs<unknown>()(
  orders()
    .split((x) => x.body.lines, { aggregationStrategy: (_all, next) => next })
    .end(),
);
bodyIs<Order[]>()(orders().aggregate((x) => x.body.id, { completionSize: 10 }));
bodyIs<Order[]>()(orders().aggregate((x) => x.body.id, { completionSize: (x) => x.body.lines.length }));
bodyIs<Order | string>()(
  orders()
    .filter((x) => x.body.id === "a")
    .setBody((x) => x.body.id)
    .end(),
);
bodyIs<Order>()(
  orders()
    .choice()
    .when((x) => x.body.id)
    .setBody(() => 1)
    .when((x) => x.body.lines.length > 1),
);
bodyIs<number | string>()(
  orders()
    .choice()
    .when(header("a"))
    .setBody(() => 1)
    .otherwise()
    .setBody((x) => x.body.id)
    .end(),
);
bodyIs<number | Order>()(
  orders()
    .choice()
    .when(header("a"))
    .setBody(() => 1)
    .end(),
);
bodyIs<Order>()(
  orders()
    .choice()
    .when(header("a"))
    .setBody(() => 1)
    .stop()
    .otherwise()
    .end(),
);
bodyIs<Order | number>()(
  orders()
    .doTry()
    .log("a")
    .doCatch(Error)
    .setBody(() => 1)
    .end(),
);
bodyIs<number>()(orders().bean({ total: (order: Order) => Promise.resolve(order.lines.length) }, "total"));
bodyIs<Order>()(orders().bean({ note: (): void => undefined }, "note"));
bodyIs<string>()(orders().use((steps) => steps.setBody((x) => x.body.id)));

export const routes: ContextShare[] = [
  orders().filter(header("a")).to("log:a"),
  onException([TypeError, "IOException"], { handled: true, maximumRedeliveries: "{{tries}}" }).to("log:a"),
  rest("/orders").post("/", (steps) => steps.validate(Order).setBody((x) => x.body.id)),
];

// @ts-expect-error The order has no such field.
orders().setBody((x) => x.body.total);
// @ts-expect-error The body is unknown until something says what it is.
from("direct:a").setBody((x) => x.body.id);
// @ts-expect-error There is no choice.
orders().when(header("a"));
// @ts-expect-error The filter is still open.
orders().choice().when(header("a")).filter(header("b")).otherwise();
// @ts-expect-error Nothing follows otherwise.
orders().choice().when(header("a")).otherwise().when(header("b"));
// @ts-expect-error No block is open.
orders().end();
// @ts-expect-error There is no doTry.
orders().doCatch(Error);
// @ts-expect-error Text is no condition: Simple is asked for with simple().
orders().filter("${body} == 1");
// @ts-expect-error The option is mistyped.
orders().split(tokenize(","), { streaming: true, paralelProcessing: true });
// @ts-expect-error The option is mistyped.
orders().aggregate(header("a"), { completionSize: 1, completionTimeOut: 5 });
// @ts-expect-error The bean has no such method.
orders().bean({ total: () => 1 }, "sum");
