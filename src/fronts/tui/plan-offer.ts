// What can be done with a plan that the root has finished, shown above the editor.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../base/refusal.ts";
import type { AgentView } from "../../client/api.ts";
import type { App } from "./app.ts";
import { hints, type Line, rule } from "./draw/lines.ts";
import { bold, dim, magenta } from "./draw/style.ts";
import { type Choice, drawChoices } from "./panels/menu.ts";
import { dispatch } from "./panels/panel.ts";
import { Selection } from "./panels/selection.ts";

type Step = "carryOut" | "edit" | "refine";

const CHOICES: Choice<Step>[] = [
  { label: "Carry it out", detail: "turns plan mode off", value: "carryOut" },
  { label: "Edit it first", detail: "in your editor", value: "edit" },
  { label: "Refine it", detail: "or just start typing", value: "refine" },
];

interface Offer {
  rootId: string;
  plan: string;
  edited?: string;
  /** It is out of sight until Enter is pressed on an empty editor. */
  isPutOff?: boolean;
}

/** It takes no letter, so whatever the user goes on to type is a message that refines the plan. */
export class PlanOffer {
  private readonly selection = new Selection<Choice<Step>>(({ value }) => value);
  /** The state of the open agent that `offer` is about. */
  private askedAbout = "";
  private offer: Offer | undefined;

  constructor(private readonly app: App) {}

  draw(width: number, isTyping: boolean): Line[] {
    this.look(this.app.agent);
    const offer = this.shown();
    if (!offer || offer.isPutOff) return [];
    const keys = isTyping
      ? dim("Send this to refine the plan.")
      : hints({ "↑↓": "choose", enter: "confirm", esc: "later" });
    return [
      {
        text: rule(
          bold(magenta(offer.edited ? "Your version of the plan is ready" : "The plan is ready")),
          width,
          magenta,
        ),
      },
      ...drawChoices(this.selection, { height: CHOICES.length, active: !isTyping }, (step) => this.take(offer, step)),
      { text: ` ${keys}` },
    ];
  }

  /** For when the editor is empty. Returns whether it took the key. */
  press(key: string): boolean {
    const { selection } = this;
    const offer = this.shown();
    if (!offer) return false;
    if (offer.isPutOff) return dispatch(key, { enter: () => this.show({ ...offer, isPutOff: false }) });
    return dispatch(key, {
      up: () => selection.move(-1),
      down: () => selection.move(1),
      enter: () => selection.current && this.take(offer, selection.current.value),
      escape: () => this.take(offer, "refine"),
    });
  }

  private shown(): Offer | undefined {
    const { requests, outbox, shell } = this.app;
    return !shell && requests.length === 0 && outbox.messages.length === 0 ? this.offer : undefined;
  }

  private look(agent: AgentView | undefined): void {
    const about = agent?.planning && agent.status === "completed" ? `${agent.id} ${agent.busyMs}` : "";
    if (about === this.askedAbout) return;
    this.askedAbout = about;
    this.offer = undefined;
    if (!agent || !about) return;
    const isWanted = () => about === this.askedAbout;
    const read = async () => {
      const { plan } = await this.app.calls.call("plan", { target: agent.id });
      if (plan && isWanted()) this.show({ rootId: agent.id, plan });
    };
    this.app.load(read, isWanted);
  }

  private show(offer: Offer): void {
    this.offer = offer;
    this.selection.reset();
    this.selection.update(CHOICES);
  }

  private take(offer: Offer, step: Step): void {
    const { app } = this;
    if (step === "refine") {
      this.offer = { ...offer, isPutOff: true };
      app.say("Say what to change. Enter alone brings the choices back.");
    } else if (step === "edit") {
      app.attempt(async () => {
        const edited = (await editText(app, offer.edited ?? offer.plan)).trim();
        if (this.offer === offer)
          this.show({ ...offer, edited: edited && edited !== offer.plan.trim() ? edited : undefined });
      });
    } else {
      app.attempt(async () => {
        await app.calls.call("carryOutPlan", { target: offer.rootId, edited: offer.edited, auto: app.launch.auto });
        app.next.planning = false;
        app.conversation?.scroller.toEnd();
      });
    }
  }
}

/** Gives the terminal to the user's editor. As for git, the variable holds a shell command. */
async function editText(app: App, text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  const folder = await mkdtemp(join(tmpdir(), "coppice-"));
  const path = join(folder, "plan.md");
  await writeFile(path, `${text}\n`);
  try {
    const argv = ["sh", "-c", `${editor} "$1"`, "sh", path];
    const code = await app.lendTerminal(() => Bun.spawn(argv, { stdio: ["inherit", "inherit", "inherit"] }).exited);
    if (code !== 0)
      throw new Refusal(
        "usage",
        `${editor} exited with code ${code}, so the plan is as it was. $EDITOR names another.`,
      );
    return await readFile(path, "utf8");
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
