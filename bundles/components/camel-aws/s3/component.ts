import type * as Driver from "@aws-sdk/client-s3";
import { Problem, type BundleContext } from "caravanserai";
import { component, Shared, type Component, type RunningSite } from "caravanserai/camel-core";
import { clientSettingsOf } from "../account.ts";
import { Bucket } from "./bucket.ts";
import { consumeBucket } from "./consumer.ts";
import { S3_OMITTED, S3_OMITTED_HEADERS, s3Options, type S3Endpoint } from "./options.ts";
import { keyMaker, produceToBucket } from "./producer.ts";

const SMALLEST_PART = 5 * 1024 * 1024;

const clients = new Shared<{ readonly client: Driver.S3; close(): void }>();

function refuse(message: string, hint?: string): never {
  throw new Problem("OPTION_INVALID", { message, hint });
}

function bucketNameOf({ path, label }: S3Endpoint): string {
  const name = path.replace(/^arn:[\w-]+:s3:::/, "").replace(/\/$/, "");
  if (!/^\w[\w.-]*$/.test(name))
    refuse(`${label} names no bucket.`, "Write aws2-s3:BUCKET, and a folder in prefix or keyName.");
  return name;
}

function checkMoving(endpoint: S3Endpoint): void {
  const { options, written } = endpoint;
  const { moveAfterRead, destinationBucket, destinationBucketPrefix, destinationBucketSuffix, prefix = "" } = options;
  const idle = [...written].find((name) => name.startsWith("destinationBucket") || name === "removePrefixOnMove");
  if (!moveAfterRead && idle) refuse(`"${idle}" needs moveAfterRead=true, or finished objects would only be deleted.`);
  const staysInBucket = moveAfterRead && (destinationBucket ?? bucketNameOf(endpoint)) === bucketNameOf(endpoint);
  if (staysInBucket && destinationBucketSuffix === "" && ["", prefix].includes(destinationBucketPrefix))
    refuse("A moved object would be read again, without end.", "Set destinationBucket or destinationBucketPrefix.");
}

export function s3Component(ctx: BundleContext): Component {
  async function open(endpoint: S3Endpoint, site: RunningSite): Promise<Bucket> {
    const name = bucketNameOf(endpoint);
    const settings: Driver.S3ClientConfig = {
      ...clientSettingsOf(endpoint),
      forcePathStyle: endpoint.options.forcePathStyle,
      // Many other servers refuse the checksums that the client would add, and the signature covers the content anyway.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
    };
    const { S3 } = await ctx.import<typeof Driver>("@aws-sdk/client-s3");
    const { client } = clients.use(site.scope, "connections to S3", settings, () => {
      const made = new S3({ ...settings });
      return { client: made, close: () => made.destroy() };
    });
    return new Bucket(client, name);
  }

  return component({
    schemes: ["aws2-s3"],
    summary: "Reads the objects that arrive in a bucket of S3 or a server like it, and uploads and fetches objects.",
    syntax: "aws2-s3:bucket",
    pathParameters: "bucketNameOrArn",
    options: s3Options,
    omitted: S3_OMITTED,
    omittedHeaders: S3_OMITTED_HEADERS,
    // A bucket has no claims.
    oneAtATime: () => true,
    prepare(endpoint, site, role) {
      bucketNameOf(endpoint);
      clientSettingsOf(endpoint);
      if (endpoint.options.partSize < SMALLEST_PART) refuse('"partSize" must be 5 MB at least.');
      if (role === "consume") checkMoving(endpoint);
      else keyMaker(endpoint, site);
    },
    consume: async (endpoint, inlet) => consumeBucket(endpoint, await open(endpoint, inlet), inlet),
    produce: async (endpoint, site) => produceToBucket(endpoint, await open(endpoint, site), site),
  });
}
