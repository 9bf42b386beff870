//! The options that describe one draw's state, which `explain` and `judge` share.

use blendcheck::cases::{parse_format, parse_value};
use blendcheck::oracle::{
    Api, BlendState, Draw, Equation, Format, LogicOp, Profile, Rgba, Rules, TargetBlend, WriteMask,
};
use blendcheck::{Error, Result};
use clap::Args;
use itertools::Itertools;

use super::options::parse_name;

#[derive(Args)]
pub(super) struct StateOptions {
    /// d3d9, d3d9ex or d3d12
    #[arg(long, default_value = "d3d12", value_parser = parse_name::<Api>)]
    api: Api,
    /// The target's format, such as R8G8B8A8_UNORM or D3DFMT_X8R8G8B8
    #[arg(long)]
    format: String,
    /// The colour equation, such as SRC_ALPHA,INV_SRC_ALPHA,ADD. Required unless blending is off
    #[arg(long, value_name = "SRC,DEST,OP", value_parser = parse_name::<Equation>)]
    color: Option<Equation>,
    /// The alpha equation [default: the colour equation in Direct3D 9; ONE,ZERO,ADD in Direct3D 12]
    #[arg(long, value_name = "SRC,DEST,OP", value_parser = parse_name::<Equation>)]
    alpha: Option<Equation>,
    /// Turn blending off [default with --logic-op or an integer format]
    #[arg(long)]
    off: bool,
    /// The channels written; 0 for none
    #[arg(long, default_value = "RGBA", value_parser = parse_name::<WriteMask>)]
    mask: WriteMask,
    /// The rules: exact, d3d12, d3d9, vulkan, opengl or metal [default: the API's]
    #[arg(long, value_parser = parse_name::<Profile>)]
    profile: Option<Profile>,
    /// The blend constant
    #[arg(long, value_name = "R,G,B,A", default_value = "1,1,1,1", value_parser = parse_rgba_values, allow_hyphen_values = true)]
    constant: Rgba,
    /// The logic op on a UINT target, such as XOR, in place of blending
    #[arg(long, value_name = "OP", value_parser = parse_name::<LogicOp>)]
    logic_op: Option<LogicOp>,
}

impl StateOptions {
    pub(super) fn get_rules(&self) -> Rules {
        self.profile.unwrap_or(self.api.rules().profile).into()
    }

    /// Returns the target's format, and a draw without sources whose state the API accepts on it.
    pub(super) fn build_draw(&self) -> Result<(Format, Draw)> {
        let format = parse_format(self.api, &self.format)?;
        let [color, alpha] = [self.color, self.alpha].map(|equation| equation.unwrap_or(Equation::DEFAULT));
        let (api_format, srgb_write) = self.api.split_srgb(format);
        let mut state = BlendState { srgb_write, ..BlendState::new(self.api) };
        state.separate_alpha |= self.alpha.is_some();
        let is_off_by_default = self.color.or(self.alpha).is_none() && (format.is_integer() || self.logic_op.is_some());
        let enable = !(self.off || is_off_by_default);
        if enable && self.color.is_none() {
            return Err(Error::request("--color is missing", "add --color SRC,DEST,OP, or --off"));
        }
        state.targets[0] = TargetBlend { enable, color, alpha, write_mask: self.mask, logic_op: self.logic_op };
        state
            .validate([api_format].into_iter())
            .map_err(|rule| Error::request(rule.to_string(), "change the state, or the --api"))?;
        Ok((format, Draw { constant: self.api.quantize_constant(self.constant), ..Draw::new(state, Vec::new()) }))
    }
}

pub(super) fn parse_four_items<T>(text: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<[T; 4], String> {
    let items: Vec<T> = text.split(',').map(|item| parse(item.trim())).try_collect()?;
    items.try_into().map_err(|items: Vec<T>| format!("expected four numbers, R,G,B,A, found {}", items.len()))
}

pub(super) fn parse_rgba_values(text: &str) -> Result<Rgba, String> {
    parse_four_items(text, |item| parse_value(item).map_err(|error| format!("{error}: {}", error.help)))
}
