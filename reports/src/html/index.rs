//! The script's index of a run: the oracle's enumerations, the matrix cells and the listed states.

use blendcheck_oracle::{Api, ApiFamily, BlendOp, Factor, Format, Slot};
use serde::Serialize;

use super::PassView;
use super::layer::{Layer, StatusClass, get_api_group};
use super::listing::Listing;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Index<'a> {
    apis: [ApiInfo; Api::ALL.len()],
    formats: &'static [Format],
    factors: &'static [Factor],
    ops: &'static [BlendOp],
    ops_with_factors: Vec<BlendOp>,
    status_classes: &'static [&'static str],
    passes: Vec<PassInfo<'a>>,
    layers: &'a [Layer],
    #[serde(flatten)]
    listing: &'a Listing,
}

/// The factors and formats of one API, and its names for them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ApiInfo {
    name: Api,
    title: &'static str,
    /// A glob that matches the first component of the API's state names.
    glob: &'static str,
    /// The API's name for each of [`Factor::ALL`].
    factor_names: Vec<&'static str>,
    /// The valid factors of the colour equation, and those of the alpha equation.
    valid_factors: [Vec<Factor>; 2],
    /// The blendable formats.
    formats: Vec<Format>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PassInfo<'a> {
    label: &'a str,
    device: &'a str,
    profile: &'static str,
    reference: Option<String>,
    rerun_command: &'a str,
    known_reasons: &'a [String],
    /// The model names of each finding, for search.
    finding_models: Vec<&'a [String]>,
}

impl<'a> Index<'a> {
    pub(super) fn new(passes: &'a [PassView<'a>], layers: &'a [Layer], listing: &'a Listing) -> Self {
        Self {
            apis: Api::ALL.map(ApiInfo::new),
            formats: &Format::ALL,
            factors: &Factor::ALL,
            ops: &BlendOp::ALL,
            ops_with_factors: BlendOp::ALL.into_iter().filter(|op| op.uses_factors()).collect(),
            status_classes: &StatusClass::NAMES,
            passes: passes.iter().map(PassInfo::new).collect(),
            layers,
            listing,
        }
    }
}

impl<'a> PassInfo<'a> {
    fn new(PassView { label, pass, .. }: &'a PassView<'a>) -> Self {
        Self {
            label,
            device: &pass.device,
            profile: pass.rules.profile.name(),
            reference: pass.reference.as_ref().map(ToString::to_string),
            rerun_command: &pass.rerun,
            known_reasons: &pass.known,
            finding_models: pass.findings.iter().map(|finding| finding.models.as_slice()).collect(),
        }
    }
}

impl ApiInfo {
    fn new(api: Api) -> Self {
        let list_valid_factors =
            |slot| Factor::ALL.into_iter().filter(|factor| factor.validate(get_api_group(api), slot).is_ok()).collect();
        let (title, glob) = if api.family() == ApiFamily::D3d9 { ("D3D9", "d3d9*") } else { ("D3D12", api.name()) };
        Self {
            name: api,
            title,
            glob,
            factor_names: Factor::ALL.map(|factor| factor.get_name_in(api)).into(),
            valid_factors: [Slot::Src, Slot::SrcAlpha].map(list_valid_factors),
            formats: Format::BLENDABLE.into_iter().filter(|format| format.exists_in(api)).collect(),
        }
    }
}
