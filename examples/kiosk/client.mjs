// Calls `liveness serve` from Node.js.
//   node client.mjs ENROL.png PROBE.png -- liveness serve 1 staff.gallery --create
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [enrolled, probe, , program, ...words] = process.argv.slice(2);
const server = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
const answers = createInterface({ input: server.stdout })[Symbol.asyncIterator]();

async function ask(request) {
  server.stdin.write(JSON.stringify(request) + "\n");
  const { value, done } = await answers.next();
  if (done) throw new Error("the server has stopped");
  const answer = JSON.parse(value);
  if (!answer.ok) throw new Error(answer.error);
  return answer;
}

try {
  const added = await ask({ op: "add", person: "Zoë", finger: "right index", path: enrolled });
  if (!added.accepted) console.log(`Not enrolled: ${added.advice ?? added.reason}`);
  const found = await ask({ op: "identify", base64: readFileSync(probe, "base64") });
  console.log(found.accepted ? `Welcome, ${found.person}` : `Try again: ${found.advice ?? found.outcome}`);
} finally {
  server.stdin.end();
}
