// The hub's first view of a tree with 1,000 agents, 100 of them streaming, whose root has 10,000 messages.
import { Scene, until } from "../test/support/scene.ts";
import { launchChromium, SCREENS } from "../test/web/browser.ts";
import { median, rounded } from "./figures.ts";
import { seedStore } from "./seed.ts";

const AGENTS = 1000;
const STREAMING = 100;
const MESSAGES = 10_000;
const TRIES = 5;

/** Runs in the page: notes the time from the start of navigation to the frame after all the selectors match. */
function noteFirstView(selectors) {
  globalThis.firstView = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!selectors.every((selector) => document.querySelector(selector))) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

/** Each try has a new profile, so nothing is cached. */
async function firstViewMs(browser, url, selectors) {
  const times = [];
  for (let index = 0; index < TRIES; index++) {
    const page = await browser.newPage(SCREENS.desktop);
    await page.addInitScript(noteFirstView, selectors);
    await page.goto(url, { waitUntil: "commit" });
    times.push(await page.evaluate(() => globalThis.firstView));
    await page.close();
  }
  return rounded(median(times));
}

export async function benchWeb() {
  let streams = 0;
  const script = () => {
    streams++;
    return { text: "A few more **words** of a reply.\n\n".repeat(2000), chunks: 6000, chunkDelayMs: 50 };
  };
  const settings = { limits: { requests: STREAMING, children: STREAMING } };
  await using scene = new Scene(script, { settings, serve: { record: false } });
  const [root] = await seedStore(scene, { children: AGENTS - 1, rootEntries: MESSAGES });
  const workers = (await scene.client.call("list", {})).slice(-STREAMING);
  await Promise.all(workers.map(({ id }) => scene.client.call("send", { to: id, text: "Go on." })));
  await until(() => streams === STREAMING);

  const linkTo = async (target?) => (await scene.client.call("web", { target })).url;
  // From source, the first request builds the page.
  await fetch(await linkTo());
  await using browser = await launchChromium();
  const conversation = [".item", `[data-seq="${MESSAGES}"], [data-seq="${MESSAGES + 1}"]`];
  return {
    "ms to the long conversation": await firstViewMs(browser, await linkTo(root), conversation),
    "ms to a streaming agent": await firstViewMs(browser, await linkTo(workers[0].id), [
      ".item",
      ".transcript > .markdown",
    ]),
    "ms to the list of trees": await firstViewMs(browser, await linkTo(), [".row"]),
  };
}

if (import.meta.main) console.table(await benchWeb());
