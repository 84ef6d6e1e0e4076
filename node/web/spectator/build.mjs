// Builds dist from src.

import { build } from "esbuild";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

const librarySdp = resolve("node_modules/@libp2p/webrtc/dist/src/private-to-public/utils/sdp.js");

/** @type {import("esbuild").Plugin} */
const directVersion2 = {
  name: "webrtc-direct version 2",
  setup(on) {
    on.onResolve({ filter: /^libp2p-webrtc-sdp$/ }, () => ({ path: librarySdp }));
    on.onResolve({ filter: /\/sdp\.js$/ }, ({ importer }) => (/private-to-public.utils.connect\.js$/.test(importer) ? { path: resolve("src/net/direct.ts") } : undefined));
  },
};

/** @type {import("esbuild").Plugin} The screen loads the spectator from the script beside its own. */
const spectatorApart = {
  name: "spectator apart",
  setup(on) {
    on.onResolve({ filter: /\.\.\/index\.ts$/ }, ({ importer }) => (/src.screen./.test(importer) ? { path: "./delaycast.js", external: true } : undefined));
  },
};

const { metafile } = await build({
  entryPoints: { delaycast: "src/index.ts", screen: "src/screen/index.ts" },
  outdir: "dist",
  bundle: true,
  minify: !process.env.PLAIN,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
  preserveSymlinks: true,
  banner: { js: "// Built from the TypeScript in node/web/spectator. LICENSES.txt has the licences of what it includes." },
  plugins: [directVersion2, spectatorApart],
});

const used = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0));
const packages = new Set(used.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const notices = new Map();
for (const folder of [...packages].sort()) {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const texts = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file)).sort().map((file) => readFileSync(`${folder}/${file}`, "utf8").trim());
  const text = [`Licence: ${license}`, ...texts].join("\n\n").replaceAll("\r", "");
  notices.set(text, [...(notices.get(text) ?? []), name]);
}
writeFileSync("dist/LICENSES.txt", [...notices].map(([text, names]) => `==== ${names.join(", ")}\n\n${text}\n`).join("\n"));
