// Streams "id<TAB>sequence" lines to a taxobayes coordinator, and prints the calls.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const BATCH_READS = 250;
const BATCH_LETTERS = 1 << 20;

async function* requests() {
  let [reads, letters] = [[], 0];
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    const [id, sequence = ""] = line.split("\t");
    reads.push({ id, sequence });
    letters += sequence.length;
    if (reads.length === BATCH_READS || letters >= BATCH_LETTERS) {
      yield { reads };
      [reads, letters] = [[], 0];
    }
  }
  yield { reads };
}

async function* rows(responses) {
  for await (const { calls } of responses) {
    yield calls.map((call) => `${call.id}\t${call.taxid}\t${call.name}\n`).join("");
  }
}

const includeDirs = [fileURLToPath(new URL("../../../proto", import.meta.url))];
const definition = loadSync("taxobayes/v1/coordinator.proto", { includeDirs, defaults: true });
const { CoordinatorService } = grpc.loadPackageDefinition(definition).taxobayes.v1;

const folder = process.env.TAXOBAYES_CREDENTIALS;
const metadata = new grpc.Metadata();
let transport = grpc.credentials.createInsecure();
if (folder) {
  transport = grpc.credentials.createSsl(readFileSync(join(folder, "ca.pem")));
  metadata.set("authorization", `Bearer ${readFileSync(join(folder, "token"), "utf8").trim()}`);
}
const client = new CoordinatorService(process.argv[2], transport, {
  "grpc.keepalive_time_ms": 10_000,
});
try {
  await pipeline(requests, client.classifyStream(metadata), rows, process.stdout);
  client.close();
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
