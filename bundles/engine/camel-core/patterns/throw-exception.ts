import { flag, text } from "caravanserai";
import { javaError, toText } from "caravanserai/values";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind } from "../spi/step.ts";

export const throwException = stepKind({
  names: ["throwException"],
  summary: "Fails the message.",
  shape: { label: ["ref", "message"] },
  options: {
    exceptionType: text({ doc: "A Java class name, by which handlers know the failure." }),
    message: text({ doc: "Its message, in Simple.", default: "" }),
    ref: text({ doc: "A bean that is the error." }),
  },
  async compile(_step, { exceptionType, message, ref }, site) {
    if (exceptionType === undefined && ref === undefined)
      throw routeInvalid("<throwException> needs an exceptionType or a ref.");
    const bean = ref === undefined ? undefined : await site.bean(ref);
    const describe = site.simple(message);
    return (x) => x.fail(bean ? bean() : javaError(exceptionType!, toText(describe(x))));
  },
});

export const rollback = stepKind({
  names: ["rollback"],
  summary: "Fails the message, so that its transaction is rolled back.",
  shape: { shorthand: "message" },
  options: {
    message: text({ doc: "The reason.", default: "Intended rollback" }),
    markRollbackOnly: flag({ doc: "Passes by the error handlers.", aliases: ["markRollbackOnlyLast"] }),
  },
  compile:
    (_step, { message, markRollbackOnly }) =>
    (x) => {
      x.fail(javaError("RollbackExchangeException", message));
      x.exhausted = markRollbackOnly;
    },
});
