// Bundles src/ and three.js into the Python package: `npm ci && npm run build`.
// The result is committed, so that installing condyle needs no Node.
import { copyFileSync } from "node:fs";
import { buildSync } from "esbuild";

const target = "../python/condyle/viewer";

buildSync({
  entryPoints: ["src/main.js"],
  outfile: `${target}/viewer.js`,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".css": "text" },
  legalComments: "none",
  banner: {
    js: "/* condyle's viewer (Apache-2.0), generated from viewer/src. Contains three.js, (c) three.js authors, MIT licence. */",
  },
});
copyFileSync("node_modules/three/LICENSE", `${target}/LICENSE-three.txt`);
