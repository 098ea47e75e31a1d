// scripts/lint runs eslint with NODE_PATH set to where these packages are installed.
const js = require("@eslint/js");
const globals = require("globals");

const page = "bots/confab/web/page/*.js";

module.exports = [
  { ignores: ["build*/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [page], languageOptions: { globals: globals.node } },
  { files: [page], languageOptions: { globals: globals.browser } },
];
