import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { summaryOfService } from "../store/jobs.ts";
import { quote } from "../tree/envelope.ts";
import * as field from "./fields.ts";
import { operation } from "./operation.ts";

export const serviceLog = operation({
  summary: "Read the end of what a running service has printed.",
  input: z.strictObject({ target: field.word.describe("The service's id") }),
  query: true,
  needs: ["jobs"],
  run({ read, jobs }, { target }) {
    const service = read.jobs.find(target);
    if (service) return { ...summaryOfService(service), agent: service.agentId, text: jobs.tailOf(service.id) };
    throw new Refusal("not_found", `No service ${quote(target)} is running. \`coppice list\` shows those that are.`);
  },
});
