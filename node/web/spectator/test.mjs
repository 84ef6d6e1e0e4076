// Runs the tests in test, which are built first since Node.js 20 reads no TypeScript.

import { build } from "esbuild";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const outdir = mkdtempSync(join(tmpdir(), "spectator-"));
await build({ entryPoints: ["test/*.test.ts"], outdir, outExtension: { ".js": ".cjs" }, bundle: true, platform: "node", preserveSymlinks: true, logLevel: "error" });
const { status } = spawnSync(process.execPath, ["--test", "--test-reporter=spec", ...readdirSync(outdir).map((file) => join(outdir, file))], { stdio: "inherit" });
rmSync(outdir, { recursive: true });
process.exitCode = status ?? 1;
