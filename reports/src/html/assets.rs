//! The page's style sheets and script.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub(super) const STYLE: &str = concat!(
    include_str!("../../assets/style/base.css"),
    include_str!("../../assets/style/overview.css"),
    include_str!("../../assets/style/heat-map.css"),
    include_str!("../../assets/style/state.css"),
);

macro_rules! include_modules {
    ($($name:literal),*) => { [$((concat!("report/", $name), include_str!(concat!("../../assets/script/", $name)))),*] };
}

/// Builds an import map with each module as a `data:` URL, so that the modules need no bundler.
pub(super) fn build_import_map() -> String {
    let modules = include_modules![
        "canvas.js",
        "data.js",
        "decompress.js",
        "dom.js",
        "heat-map.js",
        "inspector.js",
        "list.js",
        "main.js",
        "matrix.js",
        "numbers.js",
        "panels.js",
        "picture.js",
        "route.js",
        "selection.js",
        "state.js",
        "theme.js",
        "thumbnails.js",
        "viewer.js"
    ];
    let encode_url = |source| format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source));
    let imports: BTreeMap<_, _> = modules.into_iter().map(|(name, source)| (name, encode_url(source))).collect();
    serde_json::json!({ "imports": imports }).to_string()
}
