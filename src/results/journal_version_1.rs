//! A journal batch as format version 1 encodes it. Postcard has no field names, so these types never change.
//!
//! They convert to the current types through JSON, whose reader already accepts version 1.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use blendcheck_oracle::{
    Api, Counts, Equation, Features, Format, Level, StateId, Target, TargetBlend, WriteMask, raw_bytes,
};
use blendcheck_reports::Status;
use serde::{Deserialize, Serialize, Serializer};

use super::accumulator::BatchResult;

#[derive(Serialize, Deserialize)]
pub(super) struct BatchVersion1 {
    records: Vec<Record>,
    samples: Vec<Sample>,
    error_histograms: BTreeMap<Format, [u64; 8]>,
    omitted_state_count: u64,
}

impl BatchVersion1 {
    pub(super) fn migrate(&self) -> io::Result<BatchResult> {
        Ok(serde_json::from_slice(&serde_json::to_vec(self)?)?)
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    index: u64,
    name: Name,
    level: Level,
    status: Status,
    pixels: u32,
    channels: Counts,
    worst: u32,
    worst_in_range: u32,
    #[serde(serialize_with = "serialize_as_hex")]
    hash: u64,
    detail: Option<String>,
    emulated: bool,
    flaky: bool,
    known: Option<u32>,
    finding: Option<u32>,
}

fn serialize_as_hex<S: Serializer>(hash: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{hash:016x}"))
}

#[derive(Serialize, Deserialize)]
struct Sample {
    index: u64,
    name: Name,
    wrong: bool,
    excerpt: bool,
    job: Job,
    #[serde(with = "raw_bytes::Each")]
    outputs: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Job {
    width: u32,
    height: u32,
    targets: Vec<Target>,
    draws: Vec<Draw>,
}

#[derive(Serialize, Deserialize)]
struct Draw {
    state: State,
    #[serde(with = "raw_bytes")]
    constant: Vec<u8>,
    #[serde(with = "raw_bytes::Each")]
    sources: Vec<Vec<u8>>,
    #[serde(with = "raw_bytes")]
    source1: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct State {
    api: Api,
    separate_alpha: bool,
    srgb_write: bool,
    independent_blend: bool,
    targets: [Entry; 8],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Entry {
    enable: bool,
    color: Equation,
    alpha: Equation,
    write_mask: WriteMask,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "StateId")]
struct Name {
    api: Api,
    case: Arc<str>,
    format: Format,
    blend: Entry,
    separate_alpha: bool,
    targets: u8,
    draws: u16,
    variant: u32,
}

impl From<Name> for StateId {
    fn from(Name { api, case, format, blend, separate_alpha, targets, draws, variant }: Name) -> Self {
        let Entry { enable, color, alpha, write_mask } = blend;
        let blend = TargetBlend { enable, color, alpha, write_mask, logic_op: None };
        Self {
            api,
            case,
            format,
            blend,
            separate_alpha,
            targets,
            draws,
            variant,
            sample_count: 1,
            features: Features::empty(),
        }
    }
}
