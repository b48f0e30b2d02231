// A fogplan client that needs nothing but the .proto files.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const TIMEOUT_MS = 30_000;
const SERVICE_CONFIG = {
  loadBalancingConfig: [{ round_robin: {} }],
  methodConfig: [
    {
      name: [{ service: "fogplan.v1.PlannerService" }],
      retryPolicy: {
        maxAttempts: 5,
        initialBackoff: "0.02s",
        maxBackoff: "0.2s",
        backoffMultiplier: 2,
        retryableStatusCodes: ["UNAVAILABLE", "CANCELLED"],
      },
    },
  ],
};

const protos = fileURLToPath(new URL("../../proto", import.meta.url));
const definition = loadSync("fogplan_proto/v1/planner.proto", { includeDirs: [protos] });
const { PlannerService } = grpc.loadPackageDefinition(definition).fogplan.v1;

export class Agent {
  #client;
  #plan;
  #belief;

  constructor(address, credentials = grpc.credentials.createInsecure()) {
    this.#client = new PlannerService(address, credentials, {
      "grpc.service_config": JSON.stringify(SERVICE_CONFIG),
      // A server ends each connection in time, and the name is then looked up again for added replicas.
      "grpc.dns_min_time_between_resolutions_ms": 5_000,
      "grpc.enable_http_proxy": 0,
    });
    this.#plan = promisify(this.#client.Plan).bind(this.#client);
  }

  reset() {
    this.#belief = undefined;
  }

  /** `image` is nested [width][height][3]. The result's `action` is null when the planner abstains. */
  async act({ image, direction, mission }, executedAction) {
    const cells = Buffer.from(image.flat(2));
    const observation = { image: cells, width: image.length, height: image[0].length, direction, mission };
    const { belief, ...decision } = await this.#plan(
      { observation, belief: this.#belief, executedAction },
      { deadline: Date.now() + TIMEOUT_MS },
    );
    this.#belief = belief;
    return { ...decision, action: decision.action ?? null };
  }

  close() {
    this.#client.close();
  }
}
