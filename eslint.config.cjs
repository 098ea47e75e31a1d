// scripts/lint runs eslint with NODE_PATH set to where these packages are installed.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  { ignores: ["build*/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
];
