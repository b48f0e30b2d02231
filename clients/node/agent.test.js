// Needs a running `fogplan serve`, at FOGPLAN_CONNECT or its default address.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import grpc from "@grpc/grpc-js";

import { Agent } from "./agent.js";
import { playEpisode } from "./episode.js";

const agent = new Agent(process.env.FOGPLAN_CONNECT ?? "127.0.0.1:50051");
const image = Array(3).fill(Array(3).fill([1, 0, 0]));
after(() => agent.close());

test("solves a real episode", async () => {
  const { reward } = await playEpisode(agent, "MiniGrid-DoorKey-8x8-v0", 1);
  assert.ok(reward > 0);
});

test("tells an abstention from a left turn", async () => {
  agent.reset();
  const goalOnTheLeft = [[[1, 0, 0], [1, 0, 0], [8, 1, 0]], image[1], image[2]];
  assert.equal((await agent.act({ image: goalOnTheLeft, direction: 0, mission: "reach the goal" })).action, 0);
  agent.reset();
  assert.equal((await agent.act({ image, direction: 0, mission: "" })).action, null);
});

test("bad input names its field", async () => {
  await assert.rejects(agent.act({ image, direction: 9, mission: "" }), {
    code: grpc.status.INVALID_ARGUMENT,
    details: /^observation\.direction: /,
  });
});
