// Builds dist from src.

import { build } from "esbuild";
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

await build({
  entryPoints: { delaycast: "src/index.ts" },
  outdir: "dist",
  bundle: true,
  minify: !process.env.PLAIN,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  plugins: [directVersion2],
});
