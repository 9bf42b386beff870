import js from "@eslint/js";

// `no-undef` is off because the type checker reports undefined names.
export default [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
