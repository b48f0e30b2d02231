// node play.js [ADDRESS] [ENV] [SEED]
import { Agent } from "./agent.js";
import { playEpisode } from "./episode.js";

const [address = "127.0.0.1:50051", envId = "MiniGrid-DoorKey-8x8-v0", seed = "0"] = process.argv.slice(2);
const agent = new Agent(address);
try {
  console.log(JSON.stringify(await playEpisode(agent, envId, seed)));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  agent.close();
}
