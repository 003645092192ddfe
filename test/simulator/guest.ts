// An outside conversation that coordinates agents, as the MCP server and the OpenCode plugin speak for one.
import { toolCall } from "./players.ts";

export class Guest {
  /** Each call that it has made, with the answers that it got. */
  calls = [];
  /** By their place in its transcript, the letters that it has been given. */
  letters = new Map();
  private turns = 0;

  constructor(private simulation) {
    const host = simulation.random.pick(["mcp", "opencode"]);
    this.conversation = { host, conversation: "talk", pid: process.pid };
  }

  get root() {
    return this.simulation.world.agents().find(({ engine }) => engine === "guest");
  }

  /** Returns an operation's name and input, and what to do with its answer. */
  play() {
    const { random } = this.simulation;
    const unanswered = this.calls.filter(({ answers, isOpen }) => answers.length === 0 && !isOpen);
    const answered = this.calls.filter(({ answers }) => answers.length > 0);
    return random.weighted([
      [6, () => this.call(this.newCall())],
      [unanswered.length && 4, () => this.call(random.pick(unanswered))],
      [answered.length && 1, () => this.call(random.pick(answered))],
      [3, () => this.fetch()],
      [this.letters.size && 2, () => this.acknowledge()],
      [1, () => ["guestVisit", this.visit(++this.turns)]],
    ])();
  }

  fetch() {
    const keep = (delivery) => {
      for (const { seq, text } of delivery?.letters ?? []) this.letters.set(seq, text);
    };
    return ["guestMail", this.conversation, keep];
  }

  private acknowledge() {
    return ["guestAcknowledge", { tree: this.root.id, seq: Math.max(...this.letters.keys()) }];
  }

  private visit(turn = this.turns) {
    return { ...this.conversation, client: "Harness", turn: `turn ${turn}` };
  }

  private newCall() {
    const { simulation, root } = this;
    const { name, input } = root ? toolCall(simulation, root) : { name: "agent", input: { task: simulation.mark() } };
    this.calls.push({ call: { id: `call ${this.calls.length}`, name, input }, answers: [] });
    return this.calls.at(-1);
  }

  private call(made) {
    made.isOpen = true;
    const keep = (answer) => {
      made.isOpen = false;
      if (answer) made.answers.push(answer);
    };
    return ["guestCall", { visit: this.visit(), call: made.call }, keep];
  }
}
