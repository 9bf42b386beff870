//! The stable name of a state in a suite, and the levels that a suite runs at.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::names::{NameError, deserialize_parsed, find_by_name, impl_name_traits};
use crate::{Api, BlendState, Feature, Features, Format, TargetBlend};

/// How much of a suite runs. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Every factor, op, format, mask and kind of job at least once.
    Quick,
    /// Also every equation on unorm8, f16 and f32.
    Full,
    /// Also every equation on every format, every pair of equations, and whole operand sweeps.
    Exhaustive,
}

impl Level {
    /// Every level, from the smallest.
    pub const ALL: [Self; 3] = [Self::Quick, Self::Full, Self::Exhaustive];

    /// The name in case files and on the command line.
    pub const fn name(self) -> &'static str {
        ["quick", "full", "exhaustive"][self as usize]
    }
}

impl FromStr for Level {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        find_by_name("level", text, &Self::ALL, Self::name)
    }
}

impl_name_traits!(Level);

/// The identifier of a state within a suite. Its text is the state's name, and can be parsed back:
/// `API/CASE/FORMAT/COLOR:ALPHA:MASK`, then `:off`, `:shared-alpha`, `:logic=OP`, a tag for each
/// [feature](Feature::name), `:samples=N`, `:targets=N`, `:draws=N` and `:v=N` where they apply.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct StateId {
    /// The case's API.
    pub api: Api,
    /// The case's name: any text.
    pub case: Arc<str>,
    /// The first target's format, after SRGBWRITEENABLE.
    pub format: Format,
    /// The first target's entry in the last draw, as spelled.
    pub blend: TargetBlend,
    /// False where Direct3D 9's colour equation also applies to alpha, and `blend.alpha` is unused.
    pub separate_alpha: bool,
    /// Targets in the job.
    pub targets: u8,
    /// Draws in the case. The job also has one for each clear and each further primitive.
    pub draws: u16,
    /// Distinguishes the states of a case whose other fields are equal, such as by constant or part of a sweep.
    pub variant: u32,
    /// Samples in each pixel.
    pub sample_count: u8,
    /// The features that the job uses.
    pub features: Features,
}

impl StateId {
    /// Whether the job is [basic](crate::Job::is_basic), as far as its first target's format shows.
    pub fn is_basic(&self) -> bool {
        self.sample_count == 1 && self.features.is_empty() && !self.format.is_integer()
    }

    /// `blend` with its effective alpha equation.
    pub const fn effective_blend(&self) -> TargetBlend {
        TargetBlend { alpha: if self.separate_alpha { self.blend.alpha } else { self.blend.color }, ..self.blend }
    }

    /// The blend state that the name describes, with [`effective_blend`](Self::effective_blend) as its first entry.
    pub const fn to_effective_state(&self) -> BlendState {
        let mut state = BlendState::new(self.api);
        state.separate_alpha = self.separate_alpha;
        state.sample_count = self.sample_count;
        state.targets[0] = self.effective_blend();
        state
    }

    fn parse(text: &str) -> Option<Self> {
        let (api, rest) = text.split_once('/')?;
        let (rest, tail) = rest.rsplit_once('/')?;
        let (case, format) = rest.rsplit_once('/')?;
        let mut parts = tail.split(':');
        let (color, alpha) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let blend = TargetBlend { enable: true, color, alpha, write_mask: parts.next()?.parse().ok()?, logic_op: None };
        let (api, format) = (api.parse().ok()?, format.parse().ok()?);
        let mut id = Self {
            api,
            case: case.into(),
            format,
            blend,
            separate_alpha: true,
            targets: 1,
            draws: 1,
            variant: 0,
            sample_count: 1,
            features: Features::empty(),
        };
        for tag in parts {
            match tag.split_once('=').unwrap_or((tag, "")) {
                ("off", "") => id.blend.enable = false,
                ("shared-alpha", "") => id.separate_alpha = false,
                ("targets", count) => id.targets = count.parse().ok()?,
                ("draws", count) => id.draws = count.parse().ok()?,
                ("v", variant) => id.variant = variant.parse().ok()?,
                ("samples", count) => id.sample_count = count.parse().ok()?,
                ("logic", op) => {
                    id.blend.logic_op = Some(op.parse().ok()?);
                    id.features |= Feature::LogicOp;
                }
                (feature, "") => id.features |= feature.parse::<Feature>().ok()?,
                _ => return None,
            }
        }
        Some(id)
    }
}

impl fmt::Display for StateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { api, case, format, blend, .. } = self;
        let (color, alpha) = (blend.color.display_for_api(*api), blend.alpha.display_for_api(*api));
        write!(f, "{api}/{case}/{format}/{color}:{alpha}:{}", blend.write_mask)?;
        for (tag, on) in [("off", !blend.enable), ("shared-alpha", !self.separate_alpha)] {
            if on {
                write!(f, ":{tag}")?;
            }
        }
        let mut features = self.features;
        if let Some(op) = blend.logic_op {
            write!(f, ":logic={op}")?;
            features.remove(Feature::LogicOp);
        }
        features.iter().try_for_each(|feature| write!(f, ":{}", feature.name()))?;
        for (tag, value, default) in [
            ("samples", self.sample_count.into(), 1),
            ("targets", self.targets.into(), 1),
            ("draws", self.draws.into(), 1),
            ("v", self.variant, 0),
        ] {
            if value != default {
                write!(f, ":{tag}={value}")?;
            }
        }
        Ok(())
    }
}

impl FromStr for StateId {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        Self::parse(text).ok_or_else(|| NameError {
            message: format!("`{text}` is not a state's name"),
            help: "`blendcheck list` prints the names".into(),
        })
    }
}

impl Serialize for StateId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { Self::serialize(self, serializer) }
    }
}

impl<'de> Deserialize<'de> for StateId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserialize_parsed(deserializer)
        } else {
            Self::deserialize(deserializer)
        }
    }
}
