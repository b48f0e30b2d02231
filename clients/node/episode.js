// One real episode. MiniGrid is Python's, so it runs in a child process that knows nothing of fogplan.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const TURN_LEFT = 0;
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export async function playEpisode(agent, envId, seed) {
  const python = process.env.PYTHON ?? here("../../.venv/bin/python");
  const simulator = spawn(python, [here("simulator.py"), envId, seed], { stdio: ["pipe", "pipe", "inherit"] });
  let cause = "it stopped before the episode's end";
  simulator.on("error", (error) => (cause = error.message));
  const actions = [];
  agent.reset();
  try {
    for await (const line of createInterface({ input: simulator.stdout })) {
      const { observation, reward, ended } = JSON.parse(line);
      if (ended) return { actions, reward };
      const { action } = await agent.act(observation);
      actions.push(action ?? TURN_LEFT);
      simulator.stdin.write(`${actions.at(-1)}\n`);
    }
  } finally {
    simulator.stdin.end();
  }
  throw new Error(`cannot run the simulator: ${cause}`);
}
