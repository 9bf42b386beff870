//! The baselines that are built in, and the choice among them.

use std::io;

use blendcheck_reports::Pass;
use include_dir::{Dir, include_dir};
use itertools::Itertools;
use toml_edit::Document;
use wildmatch::WildMatch;

use super::Baseline;
use super::write::combine_baselines;
use crate::error::Result;

static SHIPPED_FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/baselines");

/// The prefix of a shipped baseline's origin.
pub(super) const SHIPPED_PREFIX: &str = "shipped:";

/// The shipped baseline for the pass's device and driver, with its origin.
///
/// The files whose `applies_to` matches are the driver's family. A version that none of them was recorded on gets the
/// entries of all, since a fault can be present in any version between or around the recorded ones.
pub(super) fn find_shipped_baseline(pass: &Pass) -> Result<Option<(String, Baseline)>> {
    let identity = format!("{}: {} [{}]", pass.base_runner.as_ref().unwrap_or(&pass.runner), pass.device, pass.driver);
    let mut family = Vec::new();
    for (name, text) in iter_shipped_files() {
        let document = Document::parse(text).map_err(io::Error::other)?;
        let pattern = document.get("applies_to").and_then(|item| item.as_str());
        if pattern.is_some_and(|pattern| WildMatch::new(pattern).matches(&identity)) {
            family.push((name.clone(), Baseline::parse(&name, text)?));
        }
    }
    let is_recorded_version = |baseline: &Baseline| baseline.driver.as_ref() == Some(&pass.driver);
    if family.iter().any(|(_, baseline)| is_recorded_version(baseline)) {
        family.retain(|(_, baseline)| is_recorded_version(baseline));
    }
    let origin = format!("{SHIPPED_PREFIX}{}", family.iter().map(|(name, _)| name).join("+"));
    let baselines = family.into_iter().map(|(_, baseline)| baseline).collect_vec();
    Ok(match &baselines[..] {
        [] => None,
        [only] => Some((origin, only.clone())),
        [first, others @ ..] => Some((origin.clone(), Baseline::parse(&origin, &combine_baselines(first, others)?)?)),
    })
}

/// Each file's name and text.
fn iter_shipped_files() -> impl Iterator<Item = (String, &'static str)> {
    let files =
        SHIPPED_FILES.files().filter(|file| file.path().extension().is_some_and(|extension| extension == "toml"));
    files.map(|file| (file.path().display().to_string(), file.contents_utf8().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use blendcheck_oracle::Profile;
    use blendcheck_reports::{Pass, Status};

    use super::{Baseline, find_shipped_baseline, iter_shipped_files};

    #[test]
    fn shipped_entries_have_a_model_and_a_documented_fault() {
        let findings = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/findings");
        for (name, text) in iter_shipped_files() {
            for entry in Baseline::parse(&name, text).unwrap().entries {
                let fault = entry.reason.split([':', ',', ' ']).next().unwrap();
                assert!(findings.join(fault).with_extension("toml").exists(), "{name}: {}", entry.reason);
                let is_bounded = entry.has_models() && entry.max_error <= 2 || entry.outcome != Status::Wrong;
                assert!(is_bounded && entry.recording.is_none(), "{name}: {}", entry.reason);
            }
        }
    }

    fn find_for_lavapipe(version: &str) -> (String, Baseline) {
        let (device, driver) = ("llvmpipe (LLVM 15.0.6, 256 bits)", format!("llvmpipe Mesa {version} (LLVM 15.0.6)"));
        find_shipped_baseline(&Pass::new("vulkan".into(), device.into(), driver, Profile::Vulkan.into()))
            .unwrap()
            .unwrap()
    }

    #[test]
    fn recorded_version_selects_matching_file() {
        assert_eq!(find_for_lavapipe("22.3.6").0, "shipped:vulkan-lavapipe-22.toml");
    }

    #[test]
    fn unrecorded_version_selects_all_entries_of_driver_family() {
        let (origin, combined) = find_for_lavapipe("25.0.7");
        assert_eq!(origin, "shipped:vulkan-lavapipe-22.toml+vulkan-lavapipe-26.toml");
        for (name, text) in iter_shipped_files().filter(|(name, _)| origin.contains(name)) {
            let member = Baseline::parse(&name, text).unwrap();
            assert!(member.entries.iter().all(|entry| combined.entries.contains(entry)), "{name}");
            let unsupported = combined.unsupported.as_ref().unwrap();
            assert!(member.unsupported.unwrap().iter().all(|capability| unsupported.contains(capability)), "{name}");
        }
    }
}
