import { Shell } from "caravanserai";
import { expect } from "chai";
import { useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

describe("headers that steer", () => {
  const flows = useFlows();

  it("are set on a parked message by an admin alone, in any of their spellings", async () => {
    const operator = flows.box.container.services.get(Shell).open({ name: "omar", role: "operator" });
    const refusal = async (name) => (await rejection(operator.invoke(["parked:edit", "file:1", `${name}=1`]))).code;
    for (const name of ["CamelKafkaOverrideTopic", "kafka.OVERRIDE_TOPIC", "AMQ_SCHEDULED_REPEAT"])
      expect(await refusal(name), name).to.equal("ROLE_REQUIRED");
    expect(await refusal("customer")).to.equal("PARKED_UNKNOWN");
  });
});
