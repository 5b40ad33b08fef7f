// Bundles src/ and three.js into the Python package: `npm ci && npm run build`.
// The result is committed, so that installing condyle needs no Node.
import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { buildSync } from "esbuild";

const target = "../python/condyle/viewer";

// A test recomputes this digest, and so notices a bundle that is older than its source.
const sources = ["package-lock.json", ...readdirSync("src").sort().map((name) => `src/${name}`)];
const text = sources.map((path) => readFileSync(path, "utf8").replaceAll("\r\n", "\n")).join("");
const digest = createHash("sha256").update(text).digest("hex").slice(0, 16);

buildSync({
  entryPoints: ["src/main.js"],
  outfile: `${target}/viewer.js`,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".css": "text" },
  legalComments: "none",
  banner: { js: `/* condyle's viewer (Apache-2.0) with three.js (MIT), built from viewer/src at ${digest}. */` },
});
copyFileSync("node_modules/three/LICENSE", `${target}/LICENSE-three.txt`);
