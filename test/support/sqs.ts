import { SQS } from "@aws-sdk/client-sqs";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

/** Amazon's client with everything stated, so that it looks nothing up and talks only to this port. */
export function sqsClient(
  port,
  { scheme = "http", accessKeyId = "made-up", secretAccessKey = "made-up", ...options } = {},
) {
  const endpoint = `${scheme}://127.0.0.1:${port}`;
  const credentials = { accessKeyId, secretAccessKey };
  const client = new SQS({
    endpoint,
    region: "eu-west-1",
    credentials,
    defaultsMode: "legacy",
    maxAttempts: 1,
    useQueueUrlAsEndpoint: false,
    ...options,
  });
  return Object.assign(client, {
    urlOf: (name) => `${endpoint}/000000000000/${name}`,
    async take(QueueUrl, more) {
      const all = { MaxNumberOfMessages: 10, MessageAttributeNames: ["All"], MessageSystemAttributeNames: ["All"] };
      return (await client.receiveMessage({ QueueUrl, ...all, ...more })).Messages ?? [];
    },
  });
}
