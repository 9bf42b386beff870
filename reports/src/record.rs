//! The result of one state.

use blendcheck_oracle::{Counts, Level, StateId};
use serde::{Deserialize, Serialize};
use serde_with::{As, IfIsHumanReadable, serde_conv};

/// The classification of a state's result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Every judged channel is the reference result.
    Exact,
    /// Every judged channel is permitted, and some are not the reference result.
    Permitted,
    /// The runner returned output, and the rules judge none of its channels.
    Unjudged,
    /// The state needs a capability that the runner does not declare.
    Unsupported,
    /// An invalid state that the runner correctly refused.
    RefusedInvalid,
    /// Some channel is wrong.
    Wrong,
    /// A valid state that the runner refused.
    Refused,
    /// An invalid state that the runner accepted.
    AcceptedInvalid,
    /// The runner crashed, timed out, lost its device or returned a malformed answer.
    Crashed,
    /// The runner declared every capability that the state needs, and then answered that it is unsupported.
    Declined,
}

impl Status {
    /// Whether the status counts as a failure of the runner.
    pub const fn is_failure(self) -> bool {
        matches!(self, Self::Wrong | Self::Refused | Self::AcceptedInvalid | Self::Crashed | Self::Declined)
    }

    /// Whether the state was tested and the runner's answer is correct.
    pub const fn is_success(self) -> bool {
        matches!(self, Self::Exact | Self::Permitted | Self::RefusedInvalid)
    }

    /// Whether the runner's output, or its handling of an invalid state, was compared with the rules.
    pub const fn is_judged(self) -> bool {
        self.is_success() || matches!(self, Self::Wrong | Self::AcceptedInvalid)
    }

    /// The status as the terminal and the reports print it.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Permitted => "permitted",
            Self::Unjudged => "unjudged",
            Self::Unsupported => "unsupported",
            Self::RefusedInvalid => "invalid, and correctly refused",
            Self::Wrong => "wrong",
            Self::Refused => "valid, but refused",
            Self::AcceptedInvalid => "invalid, but accepted",
            Self::Crashed => "crashed",
            Self::Declined => "declined",
        }
    }
}

/// The result of one state, without its pixels.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The state's index in the plan, before sharding.
    pub index: u64,
    /// The state's name.
    pub name: StateId,
    /// The first level that runs it.
    pub level: Level,
    /// The classification of the result.
    pub status: Status,
    /// The pixel count, summed over all targets.
    pub pixels: u32,
    /// The channel counts by verdict.
    pub channels: Counts,
    /// The maximum distance of a channel from its permitted set, in codes or ULPs; `u32::MAX` for a NaN mismatch.
    pub worst: u32,
    /// The maximum distance over only the pixels whose inputs are all 0 or in [2^-14, 1].
    pub worst_in_range: u32,
    /// A hash of the output, without padding bits or NaN payloads; 0 if there is no output.
    #[serde(with = "HashSerde")]
    pub hash: u64,
    /// The missing capability, or the reason for a refusal or crash.
    pub detail: Option<String>,
    /// Whether a format or factor was emulated.
    pub emulated: bool,
    /// Whether the state failed and its result differed on a retry.
    pub flaky: bool,
    /// The index in [`Pass::known`](crate::Pass::known) of the baseline entry that covers this failure.
    pub known: Option<u32>,
    /// The index in [`Pass::findings`](crate::Pass::findings) of this failure's cause.
    pub finding: Option<u32>,
}

impl Record {
    /// Whether this is a failure that no baseline covers.
    pub const fn is_new_failure(&self) -> bool {
        self.status.is_failure() && self.known.is_none()
    }

    /// Whether running the state alone reproduces this result. False for a flaky failure, and for a failure that
    /// occurs only in a packed draw, which is the only kind of `Wrong` record that has a `detail`.
    pub const fn is_reproducible_alone(&self) -> bool {
        let needs_packed_draw = matches!(self.status, Status::Wrong) && self.detail.is_some();
        !(self.flaky || needs_packed_draw)
    }
}

// JavaScript and jq round numbers to 53 bits, so text formats store a hash as 16 hexadecimal digits.
serde_conv!(pub(crate) HexHash, u64, |hash: &u64| format!("{hash:016x}"), parse_hex_hash);

/// The serde representation of a 64-bit hash: a hexadecimal string in JSON, and an integer in binary formats.
pub(crate) type HashSerde = As<IfIsHumanReadable<HexHash>>;

fn parse_hex_hash(text: String) -> Result<u64, String> {
    u64::from_str_radix(&text, 16).map_err(|_| format!("hash: expected 16 hexadecimal digits, found {text:?}"))
}
