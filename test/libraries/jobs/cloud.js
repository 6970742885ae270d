// Clients of cloud services and APIs. Each gets made-up credentials and the loopback server, which echoes the request.
const credentials = { accessKeyId: "made-up", secretAccessKey: "made-up" };
const aws = (endpoint) => ({ endpoint, region: "eu-west-1", credentials, maxAttempts: 1 });
const status = (reply) => reply.$metadata.httpStatusCode;

export default {
  async "@aws-sdk/client-s3"({ url }) {
    const { S3Client, PutObjectCommand } = await import("@aws-sdk/client-s3");
    const client = new S3Client({ ...aws(url), forcePathStyle: true });
    return status(await client.send(new PutObjectCommand({ Bucket: "b", Key: "k", Body: "tea" })));
  },
  async "@aws-sdk/client-dynamodb"({ url }) {
    const { DynamoDBClient, ListTablesCommand } = await import("@aws-sdk/client-dynamodb");
    return status(await new DynamoDBClient(aws(url)).send(new ListTablesCommand({})));
  },
  async "@azure/storage-blob"({ url }) {
    const { BlockBlobClient, StorageSharedKeyCredential } = await import("@azure/storage-blob");
    const client = new BlockBlobClient(`${url}/created/c/b`, new StorageSharedKeyCredential("made", "dXA="));
    return (await client.upload("tea", 3))._response.status;
  },
  async gaxios({ url }) {
    const { request } = await import("gaxios");
    return (await request({ url: `${url}/a` })).data;
  },
  async "google-auth-library"({ url }) {
    const { OAuth2Client } = await import("google-auth-library");
    const client = new OAuth2Client();
    client.setCredentials({ access_token: "made-up" });
    return (await client.request({ url: `${url}/a` })).data;
  },
  async stripe({ url }) {
    const { default: Stripe } = await import("stripe");
    const { hostname, port } = new URL(url);
    const stripe = new Stripe("sk_test_made_up", { host: hostname, port, protocol: "http", telemetry: false });
    return (await stripe.customers.create({ name: "Ann" })).body;
  },
  async openai({ url }) {
    const { default: OpenAI } = await import("openai");
    return (await new OpenAI({ apiKey: "made-up", baseURL: url }).models.retrieve("m")).path;
  },
  async "@octokit/rest"({ url }) {
    const { Octokit } = await import("@octokit/rest");
    return (await new Octokit({ baseUrl: url, auth: "made-up" }).repos.get({ owner: "a", repo: "b" })).data.path;
  },
  async "@slack/web-api"({ url }) {
    const { WebClient } = await import("@slack/web-api");
    return (await new WebClient("made-up", { slackApiUrl: `${url}/` }).chat.postMessage({ channel: "c", text: "t" }))
      .path;
  },
  async axios({ url }) {
    const { default: axios } = await import("axios");
    return (await axios.post(`${url}/a`, { n: 1 }, { proxy: false })).data;
  },
  async got({ url }) {
    const { default: got } = await import("got");
    return got.post(`${url}/a`, { json: { n: 1 } }).json();
  },
  async ky({ url }) {
    const { default: ky } = await import("ky");
    return ky.post(`${url}/a`, { json: { n: 1 } }).json();
  },
  async "node-fetch"({ url }) {
    const { default: fetch } = await import("node-fetch");
    return (await fetch(`${url}/a`)).json();
  },
  async "@grpc/grpc-js"() {
    const grpc = await import("@grpc/grpc-js");
    const codec = {
      requestSerialize: Buffer.from,
      requestDeserialize: String,
      responseSerialize: Buffer.from,
      responseDeserialize: String,
    };
    const service = { shout: { path: "/Echo/shout", requestStream: false, responseStream: false, ...codec } };
    const server = new grpc.Server();
    server.addService(service, { shout: (call, done) => done(null, call.request.toUpperCase()) });
    const port = await new Promise((resolve) => {
      server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_error, bound) => resolve(bound));
    });
    const Client = grpc.makeGenericClientConstructor(service, "Echo");
    const client = new Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
    const reply = await new Promise((resolve) => client.shout("tea", (_error, text) => resolve(text)));
    client.close();
    server.forceShutdown();
    return reply;
  },
  async graphql() {
    const { graphql, buildSchema } = await import("graphql");
    return graphql({ schema: buildSchema("type Query { n: Int }"), source: "{ n }", rootValue: { n: () => 4 } });
  },
  async express() {
    const { default: express } = await import("express");
    const app = express().get("/a/:n", (request, response) => response.json(request.params));
    const server = app.listen(0, "127.0.0.1");
    await new Promise((resolve) => server.once("listening", resolve));
    const reply = await (await fetch(`http://127.0.0.1:${server.address().port}/a/4`)).json();
    server.close();
    return reply;
  },
  async fastify() {
    const { default: fastify } = await import("fastify");
    const app = fastify().get("/a", { schema: { querystring: { type: "object", required: ["n"] } } }, () => "ok");
    return (await app.inject("/a")).json();
  },
};
