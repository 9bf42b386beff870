//! Baselines: a device's known failures, so that a pass fails only on change.

mod active;
mod condition;
mod diff;
mod entry;
mod fit;
mod matcher;
mod parse;
mod selector;
mod shipped;
mod update;
mod validate;
mod write;

use std::path::{Path, PathBuf};

use blendcheck_oracle::Profile;
use blendcheck_reports::{Pass, Scope};

pub(crate) use self::active::ActiveBaseline;
pub(crate) use self::diff::BaselineDiff;
use self::entry::Entry;
pub(crate) use self::update::{check_writable, update_baseline};
use crate::error::{Error, Result};

/// The version of the file format that this release writes.
const FORMAT_VERSION: u64 = 1;

/// One device's known failures and missing capabilities.
#[derive(Debug, Clone, Default)]
pub struct Baseline {
    /// The file's text.
    text: String,
    runner: Option<String>,
    /// The reference runner, if the file records differences from one instead of from the oracle.
    reference: Option<String>,
    device: Option<String>,
    driver: Option<String>,
    /// The suite digest and the seed of the run that last wrote the file.
    suite_digest: Option<String>,
    seed: Option<u64>,
    /// The runner's declarations in that run.
    declared: Option<RecordedDeclaration>,
    /// The capabilities that the device is known to lack. Capabilities are not tracked if this is `None`.
    unsupported: Option<Vec<String>>,
    entries: Vec<Entry>,
}

/// The runner's declarations that can reduce its test coverage or relax its rules.
#[derive(Debug, Clone, PartialEq)]
struct RecordedDeclaration {
    profile: Profile,
    sources_8bit: bool,
    post_blend_srgb: bool,
    refuses_invalid: bool,
    equations: Vec<String>,
}

impl RecordedDeclaration {
    fn from_pass(pass: &Pass) -> Option<Self> {
        let declared = pass.declared.as_ref()?;
        Some(Self {
            profile: declared.profile,
            sources_8bit: pass.sources_8bit,
            post_blend_srgb: pass.rules.post_blend_srgb,
            refuses_invalid: declared.refuses_invalid,
            equations: declared.equations.clone().unwrap_or_default(),
        })
    }
}

impl Baseline {
    /// Checks that a recorded baseline and `pass` are both judged by the oracle, or both by a reference runner.
    fn check_reference(&self, path: &Path, pass: &Pass) -> Result<()> {
        let (recorded, current) = match (&self.reference, &pass.reference) {
            (Some(recorded), None) => (format!("the reference `{recorded}`"), "the oracle".into()),
            (None, Some(current)) if self.device.is_some() => {
                ("the oracle".into(), format!("the reference `{}`", current.runner))
            }
            _ => return Ok(()),
        };
        let message =
            format!("{} was recorded against {recorded}, and this run is judged by {current}", path.display());
        Err(Error::request(message, "use one baseline file with --reference, and another without it"))
    }

    /// The runner that the baseline was recorded on.
    pub fn runner(&self) -> Option<&str> {
        self.runner.as_deref()
    }

    /// The runner's profile when the baseline was recorded. A file that does not store it has the profile that all its
    /// entries share, if there is one.
    fn find_recorded_profile(&self) -> Option<Profile> {
        let first = self.entries.first().and_then(|entry| entry.profile);
        let shared = first.filter(|_| self.entries.iter().all(|entry| entry.profile == first));
        self.declared.as_ref().map(|declared| declared.profile).or(shared)
    }
}

/// The source of a pass's known failures.
#[derive(Debug, Clone, Default)]
pub enum BaselineChoice {
    /// The baseline that ships for the runner's driver, if there is one.
    #[default]
    Shipped,
    /// No baseline: every failure is new.
    None,
    /// The user's own file, with its contents.
    File(PathBuf, Box<Baseline>),
}

impl BaselineChoice {
    /// Reads the baseline at `path`. If `will_write` is set, the file need not exist yet.
    pub fn from_file(path: &Path, will_write: bool) -> Result<Self> {
        if will_write && !path.exists() {
            return Ok(Self::None);
        }
        Ok(Self::File(path.to_owned(), Box::new(Baseline::read(path)?)))
    }

    /// The profile for a runner that declares `declared`: the baseline's, unless `declared` is at least as strict.
    pub(crate) fn choose_profile(&self, declared: Profile) -> Profile {
        let Self::File(_, baseline) = self else { return declared };
        match (baseline.find_recorded_profile(), declared) {
            (None, _) | (_, Profile::Exact) => declared,
            (Some(recorded), Profile::D3d12) if recorded != Profile::Exact => declared,
            (Some(recorded), _) => recorded,
        }
    }

    /// Finds the baseline for `pass`, and stores it in the pass's header.
    pub(crate) fn attach_to_pass(&self, pass: &mut Pass, scope: &Scope) -> Result<Option<ActiveBaseline>> {
        let found = match self {
            // A shipped baseline lists deviations from the oracle.
            Self::Shipped if pass.reference.is_some() => None,
            Self::Shipped => shipped::find_shipped_baseline(pass)?,
            Self::None => None,
            Self::File(path, baseline) => {
                baseline.check_reference(path, pass)?;
                Some((path.display().to_string(), (**baseline).clone()))
            }
        };
        let active = found.map(|(origin, baseline)| ActiveBaseline::new(origin, baseline, pass, scope));
        if let Some(active) = &active {
            active.store_in_pass(pass);
        }
        Ok(active)
    }
}
