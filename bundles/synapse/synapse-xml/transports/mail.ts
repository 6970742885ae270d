// mailto: addresses, on the smtp: component.
import { Unmet } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { contentTypeOf } from "caravanserai/camel-http";
import { toText } from "caravanserai/values";
import type { Work } from "../flow/steps.ts";
import { formatOf, textOf } from "../message/envelope.ts";
import { invalid } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { withOptions } from "./uris.ts";

const MAIL_HEADERS = ["Subject", "From", "Reply-To", "Cc", "Bcc"];

export function mailSender(address: string, element: XmlElement, reading: Reading): Work {
  const recipients = address.slice("mailto:".length);
  if (recipients === "" || recipients.includes("?"))
    throw invalid(element, "The address must be mailto: and the recipients.", "Set Subject as a transport header.");
  const { mailServer } = reading.ctx.config.get("synapse");
  if (!mailServer) {
    const hint =
      "Set mailServer in etc/synapse.cfg, such as smtp://user@mail.example:587?password=…&from=shop@example.org";
    throw new Unmet("REFERENCE_MISSING", {
      at: element.at,
      message: "No mail server is set for mailto: addresses.",
      hint,
    });
  }
  const attaching = withOptions(mailServer, { attachBody: true });
  return {
    callsOut: true,
    prepare: (site) => site.checkEndpoint(mailServer),
    async create(site) {
      const sendText = await site.producer(mailServer);
      const sendAttached = await site.producer(attaching);
      return (x) => {
        const mail = x.copy();
        mail.headers.clear();
        // Only what a mediator has set: a caller must not add recipients.
        for (const name of MAIL_HEADERS)
          if (x.headers.has(name) && x.headers.sourceOf(name) === undefined)
            mail.headers.set(name, toText(x.headers.get(name)));
        mail.headers.set("To", recipients);
        if (formatOf(x) === "binary") return sendAttached(mail);
        mail.headers.set("contentType", contentTypeOf(x.headers));
        mail.body = textOf(x);
        return sendText(mail);
      };
    },
  };
}
