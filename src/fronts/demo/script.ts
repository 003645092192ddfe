// What the demo's agents say. Their tools are real, and each verdict but one false claim comes from what those returned.
import type { Script, ScriptedRequest } from "../../scripted/script.ts";
import { type AgentScript, call, combineScripts, outcomes, step, use } from "./actors.ts";

export const TASK = "Make the tests pass.";

const BRIEFS = {
  money: "format() in src/money.js must give two decimals.",
  cart: "total() in src/cart.js lacks coupons and tax. Split the work, and merge it.",
  coupon: "Make total() in src/cart.js take off the coupon, never below zero.",
  tax: "Make total() in src/cart.js add tax at the documented rate.",
  rate: "Which tax rate do the docs give?",
};
const TITLES = { money: "two decimals", cart: "fix totals", coupon: "take it off", tax: "add it", rate: "find it" };
const CLAIM = "The money test passes.";
const RETURN = "  return Math.round(cents);";

type Name = keyof typeof BRIEFS;

export function testCommand(...names: string[]): string {
  return ["node --test --test-reporter=tap", ...names.map((name) => `test/${name}.test.js`)].join(" ");
}

/** Reads the totals of a test run. */
export function scoreOf(output: string): { passed: boolean; text: string } {
  const [pass, tests] = ["pass", "tests"].map((word) => Number(new RegExp(`^# ${word} (\\d+)`, "m").exec(output)?.[1]));
  if (!tests) return { passed: false, text: "The tests did not run." };
  return { passed: pass === tests, text: `${pass} of ${tests} tests pass.` };
}

const start = (name: Name, rest?: object) => call("agent", { name, title: TITLES[name], task: BRIEFS[name], ...rest });

function* runTests(...names: string[]): AgentScript<ReturnType<typeof scoreOf>> {
  return scoreOf(yield* use("I will run the tests.", "bash", { command: testCommand(...names) }));
}

function* testAndReport(summary: string, ...names: string[]): AgentScript {
  const { passed, text } = yield* runTests(...names);
  yield { calls: [call("agent_report", { verdict: passed ? "PASS" : "FAIL", summary, evidence: text })] };
}

function* replace(path: string, old: string, replacement: string): AgentScript {
  yield* use("First, the code.", "read", { path });
  yield* use("Here is the fix.", "edit", { path, old, new: replacement });
}

/** Its first fix is wrong, and it reports a pass that it has not seen. */
function* money(): AgentScript {
  yield* runTests("money");
  yield* replace("src/money.js", "cents / 100", "(cents / 100).toFixed(1)");
  yield { calls: [call("agent_report", { verdict: "PASS", summary: "Amounts have two decimals.", evidence: CLAIM })] };

  yield* runTests("money");
  yield* replace("src/money.js", "toFixed(1)", "toFixed(2)");
  yield* testAndReport("Amounts have two decimals now.", "money");
}

function* coupon(): AgentScript {
  yield* replace("src/cart.js", RETURN, `  cents = Math.max(0, cents - coupon);\n${RETURN}`);
  yield* testAndReport("The coupon is taken off.", "coupon");
}

function* rate(): AgentScript {
  const evidence = yield* use("I will search the docs.", "grep", { pattern: "\\d+%", path: "docs" });
  const found = /\d+%/.exec(evidence)?.[0];
  yield { calls: [call("agent_report", { verdict: found ? "PASS" : "FAIL", summary: found ?? "None.", evidence })] };
}

function* tax(): AgentScript {
  const { prompts } = yield* outcomes(
    yield* step("An explorer can find the rate.", start("rate", { type: "explore" })),
    1,
  );
  const percent = /PASS: (\d+)%/.exec(prompts.join())?.[1];
  yield* replace("src/cart.js", RETURN, `  if (taxed) cents += (cents * ${percent}) / 100;\n${RETURN}`);
  yield* testAndReport(`Tax of ${percent}% is added.`, "tax");

  const marked = yield* use("A conflict has been handed back to me.", "bash", { command: "cat src/cart.js" });
  const [old, mine, theirs] = /^<{7} .*?\n(.*?)^={7}\n(.*?)^>{7} .*?\n/ms.exec(marked) ?? [];
  yield* use("Both belong: the coupon first, then tax.", "edit", { path: "src/cart.js", old, new: `${theirs}${mine}` });
  yield* testAndReport("Resolved: the coupon comes off before tax.", "coupon", "tax", "cart");
}

/** What the demo shows once it has run. */
export interface Witness {
  /** A pass that the facts beside it did not bear out. */
  doubted(claim: string, facts: string): void;
  merged(by: string, answer: string): void;
}

/** The claim and the last command of a child, unless that command passed on the files that it left. */
function doubtAbout(name: Name, { prompts }: ScriptedRequest) {
  const outcome = new RegExp(`name="${name}".*?Evidence: (.*?)\\n.*?<coppice:facts>(.*?)</coppice:facts>`, "s");
  const [, claim = "", facts = ""] = outcome.exec(prompts.join("\n")) ?? [];
  const last = facts.match(/^Ran .*/gm)?.at(-1) ?? "It ran no command.";
  return last.endsWith("exit 0, no file changed after it") ? undefined : { claim, last };
}

export function demoScript(paceMs: number, witness: Witness): Script {
  function* merge(by: string, ...target: Name[]) {
    const text = `I will take the work of ${target.join(" and ")}.`;
    const request = yield* step(text, call("agent_merge", { target, onConflict: "handBack" }));
    const answer = request.results.at(-1) ?? "";
    witness.merged(by, answer);
    return { request, handedBack: answer.includes("resolving conflicts") };
  }

  function* cart(): AgentScript {
    const workers = (["coupon", "tax"] as const).map((name) => start(name, { check: testCommand(name) }));
    yield* outcomes(yield* step("Coupons and tax can be written side by side.", ...workers), 2);
    const { request, handedBack } = yield* merge("cart", "coupon", "tax");
    if (handedBack) {
      yield* outcomes(request, 3);
      yield* merge("cart", "tax");
    }
    yield* testAndReport("Totals have coupons and tax.", "coupon", "tax", "cart");
  }

  function* root(): AgentScript {
    yield* runTests();
    const workers = [start("money"), start("cart", { check: testCommand("cart") })];
    const heard = yield* outcomes(yield* step("The faults lie in two files. Each gets an agent.", ...workers), 2);
    const doubt = doubtAbout("money", heard);
    if (doubt) {
      witness.doubted(doubt.claim, doubt.last);
      const again = call("agent_send", { to: "money", text: "No test has passed since your edit. Run it." });
      yield* outcomes(yield* step("money claims a pass that the facts do not show.", again), 3);
    }
    yield* merge("root", "money", "cart");
    const { passed, text } = yield* runTests();
    yield { text: `${passed ? "Fixed the money format, coupons and tax." : "The work is not right."} ${text}` };
  }

  const parts = { [BRIEFS.money]: money, [BRIEFS.cart]: cart, [BRIEFS.coupon]: coupon, [BRIEFS.tax]: tax };
  return combineScripts({ ...parts, [BRIEFS.rate]: rate, [TASK]: root }, paceMs);
}
