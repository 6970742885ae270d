// SQS's query protocol, judged by Debian's boto3 and boto 2, which speak nothing else.
import { expect } from "chai";
import { bodies, routes } from "../../bundles/components/camel-jms/support.ts";
import { startBroker } from "../../support/broker.ts";
import { python } from "./python.ts";

const ACCOUNT = "user.shop.accessKeyId = SHOP\nuser.shop.secretAccessKey = made-up\nuser.shop.roles = admin\n";

describe("SQS's query protocol", () => {
  it("serves older SDKs, with their signatures checked", async () => {
    const box = await startBroker({
      features: ["broker-sqs"],
      connectors: { sqs: "sqs" },
      etc: { "users.cfg": ACCOUNT },
    });
    try {
      const [printed] = await python("with_boto.py", box.ports.sqs, "made-up");
      expect(JSON.parse(printed)).to.eql({
        protocol: "query",
        tags: { shop: "a & b", team: "<b>" },
        attributes: { VisibilityTimeout: "60", MaximumMessageSize: "2048" },
        listed: true,
        batch: [9, [["large", "InvalidParameterValue", true]]],
        bodies: true,
        messageAttributes: true,
        deleted: 8,
        again: { ApproximateReceiveCount: "2" },
        empty: true,
        refusals: ["AWS.SimpleQueueService.NonExistentQueue", "SignatureDoesNotMatch"],
        boto2: ["größe & co", 45, true, 0],
      });
      await box.deploy("flow.ts", routes('from("jms:boto2").to("mock:out")'));
      expect(await bodies(box, "out", 1)).to.eql(["for a route"]);
    } finally {
      await box.stop();
    }
  });
});
