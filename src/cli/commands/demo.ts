import { command, usageError } from "../command.ts";

export const demo = command({
  name: "demo",
  usage: "",
  summary: "Not in this build",
  options: {},
  run: () => Promise.reject(usageError("This build does not have that. See `coppice --help`.")),
});
