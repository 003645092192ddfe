// A merge takes a changed manifest, and never the dependencies that were installed from it.
import { basename } from "node:path";
import { named } from "./rules.ts";

/** In lower case. */
const MANIFESTS = new Set(
  [
    "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb",
    "deno.json deno.jsonc deno.lock",
    "pyproject.toml setup.py setup.cfg uv.lock poetry.lock pdm.lock pipfile pipfile.lock environment.yml pixi.toml pixi.lock",
    "cargo.toml cargo.lock go.mod go.sum go.work gemfile gemfile.lock composer.json composer.lock mix.exs mix.lock",
    "pom.xml build.gradle build.gradle.kts gradle.lockfile libs.versions.toml packages.lock.json directory.packages.props",
    "pubspec.yaml pubspec.lock package.swift package.resolved podfile podfile.lock",
  ].flatMap((line) => line.split(" ")),
);
const MANIFEST_PATTERN = /(^|\/)(requirements[^/]*|requirements\/[^/]+)\.txt$|\.(gemspec|csproj|fsproj)$/;

/** For a merge that changed `files`. It has a space before it, or is empty. */
export function dependencyNote(files: string[]): string {
  const manifests = files.filter((path) => {
    const folded = path.toLowerCase();
    return MANIFESTS.has(basename(folded)) || MANIFEST_PATTERN.test(folded);
  });
  return manifests.length > 0 ? ` Dependencies need installing, since ${named(manifests, 5)} changed.` : "";
}
