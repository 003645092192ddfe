// What the hub's test files share.
import { afterAll, test as anyTest } from "bun:test";
import { has } from "../support/needs.ts";
import { call } from "../support/scene.ts";
import { FIREFOX, launchChromium, launchFirefox, openHub } from "./browser.ts";

/** One browser for all the tests of a file. Each `open` has a profile of its own. */
export async function browserSuite() {
  const isPossible = Boolean(FIREFOX || has("chromium"));
  const browser = isPossible ? await (FIREFOX ? launchFirefox(FIREFOX) : launchChromium()) : undefined;
  afterAll(() => browser?.close());
  return {
    browser,
    test: anyTest.if(isPossible),
    open: async (scene, target?, screen?) => openHub(browser, (await scene.client.call("web", { target })).url, screen),
  };
}

export const hello = () => ({ text: "Hello." });
/** It says "Halfway there", and hangs. */
export const stalls = { text: "Halfway there and then some.", chunks: 4, stall: true };
export const child = (name, more?) => call("agent", { task: name.toUpperCase(), name, title: name, ...more });
export const doing = (...calls) => ({ calls });
export const bash = (command) => doing(call("bash", { command }));

export async function centreOf(locator) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

export function isInView(locator) {
  return locator.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const atCentre = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return left >= 0 && right <= innerWidth && element.contains(atCentre);
  });
}

export function startWorkflow(scene, body) {
  const script = `export const meta = { name: "flow", description: "A test" };\n${body}`;
  return scene.client.call("startWorkflow", { script }).then(({ agent }) => agent.id);
}
