import { from, header } from "caravanserai/routes";

export const alerts = [
  // By way of a queue, so that an alert outlasts a restart or a mail server that is down.
  from("event:*", { id: "watch" }).setHeader("Subject", header("SeraiEventSummary")).to("jms:queue:orders.alerts"),

  from("jms:queue:orders.alerts", { id: "mail" }).to("{{mail}}"),
];
