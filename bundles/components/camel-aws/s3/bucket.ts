import type { Readable } from "node:stream";
import type { _Object, BucketLocationConstraint, HeadObjectOutput, S3 } from "@aws-sdk/client-s3";
import { failureOf, refusedWith } from "../failures.ts";

export interface Calling {
  readonly abortSignal: AbortSignal | undefined;
}

export interface Listing {
  readonly prefix: string | undefined;
  readonly delimiter: string | undefined;
}

/** For `catch`: an object that is not there, or is no longer the one asked for, gives undefined. */
export function ifGone(failure: unknown): undefined {
  const isRefusal = (failure as { code?: string }).code === "AWS_REFUSED";
  if (isRefusal && [404, 412].includes(refusedWith(failure)!)) return undefined;
  throw failure;
}

/** One bucket, whose failures come with their class. */
export class Bucket {
  readonly name: string;
  readonly #client: S3;
  readonly #subject: string;
  readonly #computed: boolean;

  /** `computed` says that a message chose it. */
  constructor(client: S3, name: string, computed = false) {
    this.name = name;
    this.#client = client;
    this.#subject = `The bucket ${name}`;
    this.#computed = computed;
  }

  /** Another bucket of the same server. */
  other(name: string, computed: boolean): Bucket {
    return name === this.name ? this : new Bucket(this.#client, name, computed);
  }

  async call<T>(signal: AbortSignal | undefined, request: (client: S3, how: Calling) => Promise<T>): Promise<T> {
    try {
      return await request(this.#client, { abortSignal: signal });
    } catch (error) {
      signal?.throwIfAborted();
      throw failureOf(error, this.#subject, this.#computed);
    }
  }

  /** An object's content. A connection that breaks in the midst of it is an outage too. */
  async *content(body: unknown, signal: AbortSignal): AsyncIterable<Uint8Array> {
    try {
      for await (const chunk of body as Readable) {
        signal.throwIfAborted();
        yield chunk as Uint8Array;
      }
    } catch (error) {
      signal.throwIfAborted();
      throw failureOf(error, this.#subject, this.#computed);
    }
  }

  head(Key: string, signal?: AbortSignal): Promise<HeadObjectOutput | undefined> {
    return this.call(signal, (s3, how) => s3.headObject({ Bucket: this.name, Key }, how)).catch(ifGone);
  }

  /** In the order of their keys, a page at a time. */
  async *objects({ prefix, delimiter }: Listing, signal: AbortSignal): AsyncIterable<_Object> {
    const request = { Bucket: this.name, Prefix: prefix, Delimiter: delimiter };
    let ContinuationToken: string | undefined;
    do {
      const page = await this.call(signal, (s3, how) => s3.listObjectsV2({ ...request, ContinuationToken }, how));
      yield* page.Contents ?? [];
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (ContinuationToken);
  }

  /** How a copy names an object of this bucket. */
  sourceOf(key: string): string {
    return `${this.name}/${key.split("/").map(encodeURIComponent).join("/")}`;
  }

  async createIfMissing(signal: AbortSignal): Promise<void> {
    const named = { Bucket: this.name };
    if (await this.call(signal, (s3, how) => s3.headBucket(named, how)).catch(ifGone)) return;
    await this.call(signal, async (s3, how) => {
      const region = (await s3.config.region()) as BucketLocationConstraint | "us-east-1";
      const CreateBucketConfiguration = region === "us-east-1" ? undefined : { LocationConstraint: region };
      await s3.createBucket({ ...named, CreateBucketConfiguration }, how).catch((error: Error) => {
        if (error.name !== "BucketAlreadyOwnedByYou") throw error;
      });
    });
  }
}

/** Makes the bucket before the first call that needs it, if the endpoint asks for that. */
export function bucketMaker(bucket: Bucket, autoCreate: boolean): (signal: AbortSignal) => Promise<void> {
  let isThere = !autoCreate;
  return async (signal) => {
    if (!isThere) await bucket.createIfMissing(signal);
    isThere = true;
  };
}
