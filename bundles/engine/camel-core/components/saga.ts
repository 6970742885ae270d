import { permanent } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { RouteSite } from "../compile/site.ts";
import { SAGA_HEADER, sagaIdOf, sagaIsOver } from "../saga/header.ts";
import { component } from "../spi/component.ts";
import { routeInvalid } from "../spi/problems.ts";

export const sagaComponent = component({
  schemes: ["saga"],
  summary: `Completes or compensates the saga that the header ${SAGA_HEADER} names.`,
  syntax: "saga:complete",
  pathParameters: "action",
  keepsBody: true,
  keepsPattern: true,
  staysInside: true,
  options: {},
  staysInMain: () => "the coordinator of sagas is in the main process.",
  prepare({ path }) {
    if (!/^(complete|compensate)$/i.test(path))
      throw routeInvalid(`saga: has no action "${path}".`, "Write saga:complete or saga:compensate.");
  },
  produce({ path }, site) {
    const { sagas } = (site as RouteSite).engine;
    const action = path.toLowerCase();
    const decision = action === "complete" ? "completion" : "compensation";
    return (x) => {
      const id = sagaIdOf(x);
      if (id === undefined)
        throw permanent(
          javaError("IllegalStateException", `Cannot ${action}: the header ${SAGA_HEADER} names no saga.`),
        );
      const saga = sagas.find(id);
      if (saga) sagas.decide(saga, decision);
      const decided = saga?.record.decision ?? sagas.decisionOf(id);
      if (decided !== decision) throw sagaIsOver(action, id, decided);
      x.unit.wrote();
    };
  },
});
