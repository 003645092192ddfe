import { badSettings, loadText, writePrivately } from "./files.ts";
import { parseJson } from "./json.ts";
import { checkLayer, userSettingsPath } from "./layers.ts";

/**
 * Sets one key of the user's settings, or removes it if `value` is undefined. Comments and layout stay, and a change
 * that would leave the file invalid is refused. Give the path as a list if a name in it has a dot.
 */
export async function saveSetting(home: string, keyPath: string | readonly string[], value: unknown): Promise<void> {
  const { applyEdits, modify } = await import("jsonc-parser");
  const path = userSettingsPath(home);
  const { text = "{}\n", problem = parseJson(text).problem } = loadText(path) ?? {};
  if (problem) throw badSettings(path, problem);
  const keys = typeof keyPath === "string" ? keyPath.split(".") : [...keyPath];
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
  let edited: string;
  try {
    edited = applyEdits(text, modify(text, keys, value, { formattingOptions }));
  } catch {
    throw badSettings(path, `${keys.join(".")} cannot be changed, as what holds it is not an object; edit the file`);
  }
  checkLayer(path, parseJson(edited));
  writePrivately(path, edited);
}
