import type { SQS } from "@aws-sdk/client-sqs";
import { failureOf } from "../failures.ts";

export interface QueueAddress {
  readonly name: string;
  readonly owner: string | undefined;
  readonly url: string | undefined;
  readonly autoCreate: boolean;
}

type Request<T> = (client: SQS, QueueUrl: string, how: { readonly abortSignal: AbortSignal | undefined }) => Promise<T>;

/** One queue, whose failures come with their class. */
export class Queue {
  readonly name: string;
  readonly isFifo: boolean;
  readonly #client: SQS;
  readonly #address: QueueAddress;
  #url: string | undefined;

  constructor(client: SQS, address: QueueAddress) {
    this.name = address.name;
    this.isFifo = (address.url ?? address.name).endsWith(".fifo");
    this.#client = client;
    this.#address = address;
  }

  async call<T>(signal: AbortSignal | undefined, request: Request<T>): Promise<T> {
    try {
      this.#url ??= this.#address.url ?? (await this.#find(signal));
      return await request(this.#client, this.#url, { abortSignal: signal });
    } catch (error) {
      signal?.throwIfAborted();
      if ((error as Error).name === "QueueDoesNotExist") this.#url = undefined;
      throw failureOf(error, `The SQS queue ${this.name}`);
    }
  }

  async #find(abortSignal: AbortSignal | undefined): Promise<string> {
    const { name: QueueName, owner, autoCreate } = this.#address;
    const found = await this.#client
      .getQueueUrl({ QueueName, QueueOwnerAWSAccountId: owner }, { abortSignal })
      .catch((error: Error) => {
        if (!autoCreate || error.name !== "QueueDoesNotExist") throw error;
        const Attributes = this.isFifo ? { FifoQueue: "true" } : undefined;
        return this.#client.createQueue({ QueueName, Attributes }, { abortSignal });
      });
    return found.QueueUrl!;
  }
}
