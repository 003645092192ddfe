import { Scene } from "../support/scene.ts";

export const script = (body, name = "test") =>
  `export const meta = { name: "${name}", description: "A test" }\n${body}`;

/** The first line of the prompt that a script gave the step that made this request. */
export const promptOf = (request) => /<coppice:brief[^>]*>\n(.*)/.exec(request.prompts[0])?.[1];

export const echo = (request) => ({ text: `<${promptOf(request)}>` });

export const REFUSED = { status: 400, text: "Refused." };

export const report = (result, summary = "Done.") => ({
  calls: [{ name: "agent_report", input: { verdict: "PASS", summary, evidence: "None.", result } }],
});

export class WorkflowScene extends Scene {
  /** The prompts of the model's requests so far, sorted. They are then forgotten. */
  takePrompts() {
    return this.model.requests.splice(0).map(promptOf).sort();
  }

  async begin(body, input) {
    return (await this.client.call("startWorkflow", { script: script(body), ...input })).agent.id;
  }

  /** The workflow's value, or else an object that says why it has none. */
  async result(target) {
    const { outcome } = await this.client.call("wait", { target });
    return outcome.status === "completed" ? JSON.parse(outcome.text) : { [outcome.status]: outcome.cause };
  }

  async play(body, input) {
    return this.result(await this.begin(body, input));
  }

  async replay(input = {}) {
    return this.result((await this.client.call("resumeWorkflow", input)).id);
  }

  async steps(target) {
    return (await this.client.call("workflowProgress", { target })).phases.flatMap(({ steps }) => steps);
  }

  async logs() {
    return (await this.client.call("workflowLog", {})).lines;
  }
}
