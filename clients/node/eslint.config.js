const js = require("@eslint/js");
const typescript = require("typescript-eslint");

module.exports = typescript.config(
  { ignores: ["**/dist"] },
  js.configs.recommended,
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs", globals: { AbortController: "readonly", Buffer: "readonly" } } },
  // These import the installed package, so the tests check their types.
  { files: ["**/test/*.{cts,mts}"], extends: [typescript.configs.strict] },
  {
    files: ["**/src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
);
