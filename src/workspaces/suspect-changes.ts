// Changes that a report may not mention, and that can make a check pass for the wrong reason.
import type { Snapshots } from "./snapshots/snapshots.ts";
import type { Change, Version } from "./snapshots/versions.ts";

const TEST_FILE = /(^|\/)(tests?|specs?|__tests__)\/|[._-](test|spec)s?\.\w+$|(^|\/)test_[^/]+$|[a-z]Tests?\.\w+$/;

/** How JavaScript, Ruby, Python, Go, Rust, Java and C# declare a test that runs. */
const TEST_CASES = [
  /^[ \t]*(?:test|it)(?:\.(?:only|concurrent|serial))?[ (]\s*(["'`])(?<name>.{1,300}?)\1/gm,
  /^[ \t]*(?:async )?def (?<name>test\w*)/gm,
  /^func (?<name>Test\w+)\(/gm,
  /^[ \t]*(?:#\[(?:\w+::)?test\]|@Test\b|\[(?:Test|Fact|TestMethod)\])[^(]{0,200}?(?<name>\w+)\(/gm,
];

/** Longer files are data, and are not read for tests. */
const SOURCE_BYTES_MAX = 2_000_000;

export interface SuspectChanges {
  /** The files that have gained conflict markers. */
  marked: string[];
  deletedTestFiles: string[];
  /** The names of the tests that have gone from other files, or are now skipped. One that has moved has not gone. */
  deletedTests: string[];
}

export async function findSuspectChanges(snapshots: Snapshots, changes: Change[]): Promise<SuspectChanges> {
  const ids = [...new Set(changes.flatMap(({ before, after }) => [before?.id ?? [], after?.id ?? []].flat()))];
  const contents = new Map<string | undefined, ReturnType<typeof examine>>();
  for await (const content of snapshots.objects.read(ids)) contents.set(ids[contents.size], examine(content));
  const markersIn = (version?: Version) => contents.get(version?.id)?.markers ?? 0;
  const testsIn = (version?: Version) => contents.get(version?.id)?.tests ?? [];

  const remaining = Map.groupBy(
    changes.flatMap(({ after }) => testsIn(after)),
    (name) => name,
  );
  const keptIds = new Set(changes.map(({ after }) => after?.id));
  const found: SuspectChanges = { marked: [], deletedTestFiles: [], deletedTests: [] };
  // The files that remain come first, so that a name that two files had is missed from the one that went.
  for (const { path, before, after } of changes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
    if (markersIn(after) > markersIn(before)) found.marked.push(path);
    const gone = testsIn(before).filter((name) => remaining.get(name)?.pop() === undefined);
    const hasMoved = keptIds.has(before?.id) || (gone.length === 0 && testsIn(before).length > 0);
    if (!after && TEST_FILE.test(path) && !hasMoved) found.deletedTestFiles.push(path);
    else found.deletedTests.push(...gone);
  }
  return found;
}

function examine(content: Buffer): { markers: number; tests: string[] } {
  const mayHaveMarkers = content.includes("<<<<<<<") || content.includes(">>>>>>>");
  const isSource = content.length <= SOURCE_BYTES_MAX;
  const text = (isSource || mayHaveMarkers) && !content.includes(0) ? new TextDecoder().decode(content) : "";
  const cases = isSource ? TEST_CASES.flatMap((pattern) => [...text.matchAll(pattern)]) : [];
  return {
    markers: text.match(/^(<{7,}|>{7,}) \S/gm)?.length ?? 0,
    tests: cases.flatMap(({ groups }) => groups?.name ?? []),
  };
}
