import { Problem } from "caravanserai";
import { messageOf, Outage, permanent, type OutageDetails } from "caravanserai/internal";
import type { Mail, SendMailOptions, SMTPPoolOptions, SMTPPoolSentMessageInfo } from "nodemailer";
import { answerOf, isTemporary, type SmtpError } from "./answers.ts";

/** SMTP has no way to say how long "later" is. */
const LEAST_PAUSE_MS = 1000;

type Transport = Mail<SMTPPoolSentMessageInfo, SMTPPoolOptions>;

/** What became of a mail's recipients, each with the server's answer where it was not accepted. */
export interface Sent {
  readonly messageId: string;
  readonly envelopeFrom: string;
  readonly deferred: readonly SmtpError[];
  readonly rejected: readonly SmtpError[];
}

/** The connections to one mail server, for one account. */
export class MailServer {
  /** As in `user@host:port`. Mails that wait are stored under it. */
  readonly account: string;
  readonly address: string;
  readonly #transport: Transport;
  #deferredLast = false;
  #servedSinceDeferral = false;

  constructor(transport: Transport, address: string, user: string | undefined) {
    this.#transport = transport;
    this.address = address;
    this.account = user === undefined ? address : `${user}@${address}`;
  }

  /** Rejects with nodemailer's error if nobody has got the mail. */
  async send(mail: SendMailOptions, signal: AbortSignal): Promise<Sent> {
    const { messageId, envelope, rejectedErrors = [] } = await this.#transport.sendMail({ ...mail, signal });
    const refusals = rejectedErrors as SmtpError[];
    this.#servedSinceDeferral = this.#deferredLast;
    return {
      messageId,
      envelopeFrom: envelope.from || "",
      deferred: refusals.filter(isTemporary),
      rejected: refusals.filter((refusal) => !isTemporary(refusal)),
    };
  }

  /**
   * Notes a "later" for a whole mail. True if the server has taken another since the last one, and so is well itself.
   */
  defersOnlySome(): boolean {
    const served = this.#servedSinceDeferral;
    this.#deferredLast = true;
    this.#servedSinceDeferral = false;
    return served;
  }

  /** Gives an error of `send` its class. `varies` says that other mails go to other recipients or servers. */
  async failureOf(error: SmtpError, varies: boolean): Promise<Error> {
    const probe = (): Promise<unknown> => this.#transport.verify();
    const outage = (details: OutageDetails, withProbe?: typeof probe): Outage =>
      new Outage(`The mail server ${this.address}`, error, withProbe, { target: this.address, ...details });
    const refusal = (what: string): Problem =>
      new Problem("MAIL_REFUSED", { message: `${what}: ${messageOf(error)}`, cause: error });
    switch (answerOf(error)) {
      case "unreachable":
        return outage({}, probe);
      case "login":
        return outage({ trouble: "refuses the login", refusedLogin: true });
      case "busy":
        return outage({ trouble: "takes no mail for now", retryAfterMs: LEAST_PAUSE_MS });
      case "later": {
        // Where the answer may be about this mail alone, the others get their turn meanwhile.
        const computed = varies || error.command === "DATA";
        return outage({ trouble: "takes the mail only later", retryAfterMs: LEAST_PAUSE_MS, computed });
      }
      case "broken":
        // If the server is well, the mail is the cause. Its tries are counted, since each may deliver a copy.
        return probe().then(
          () => refusal("The server is well, but gave no answer to this mail, which it may have taken"),
          () => outage({}, probe),
        );
      case "never":
        return permanent(refusal("The mail can never be sent"));
      case "refused":
        return refusal("The mail is not sent");
    }
  }

  close(): void {
    this.#transport.close();
  }
}
