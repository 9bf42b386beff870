//! `blendcheck explain`.

use std::io::{self, Write};
use std::process::ExitCode;

use blendcheck::cases::{encode_without_srgb, get_integer_output_encoding, parse_integer_bits, parse_value};
use blendcheck::oracle::{
    ALPHA, BlendState, CHANNEL_NAMES, ChannelResult, Draw, Encoding, FieldValue, Format, Job, Rgba, Rules, StateField,
    Uncovered, explain_pixel, judge_outputs, reference,
};
use blendcheck::reports::describe_pixel;
use blendcheck::{Error, Result, build_single_draw_job};
use clap::{ArgGroup, Args};
use itertools::Itertools;
use serde_json::{Value, json};

use super::state_options::{StateOptions, parse_four_items, parse_rgba_values};

#[derive(Args)]
#[command(group = ArgGroup::new("destination").required(true).multiple(true))]
pub(crate) struct Explain {
    #[command(flatten)]
    state: StateOptions,
    /// Samples in the pixel: 1, 2, 4 or 8. All start with the same destination
    #[arg(long, value_name = "N", default_value = "1", value_parser = build_field_parser(StateField::SampleCount))]
    sample_count: FieldValue,
    /// The index of the sample to explain
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    sample: usize,
    /// The sample mask, whose bit N is sample N [default: all ones]
    #[arg(long, value_name = "BITS", value_parser = build_field_parser(StateField::SampleMask), allow_hyphen_values = true)]
    sample_mask: Option<FieldValue>,
    /// Turn alpha-to-coverage on
    #[arg(long)]
    alpha_to_coverage: bool,
    /// The shader's output: whole numbers for an integer format
    #[arg(long, value_name = "R,G,B,A", value_parser = split_components, allow_hyphen_values = true)]
    src: Components,
    /// The shader's second output, for the dual-source factors
    #[arg(long, value_name = "R,G,B,A", value_parser = parse_rgba_values, allow_hyphen_values = true)]
    src1: Option<Rgba>,
    /// The destination, as stored values: not linearised on an sRGB target
    #[arg(long, value_name = "R,G,B,A", value_parser = split_components, allow_hyphen_values = true, group = "destination")]
    dst: Option<Components>,
    /// The destination, as raw codes in decimal or hex
    #[arg(long, value_name = "R,G,B,A", value_parser = parse_rgba_codes, group = "destination", conflicts_with = "dst")]
    dst_codes: Option<[u32; 4]>,
    /// Clear the target to this colour before the draw. It replaces the destination
    #[arg(long, value_name = "R,G,B,A", value_parser = split_components, allow_hyphen_values = true, group = "destination")]
    clear: Option<Components>,
    /// Print each channel's code and permitted set as JSON
    #[arg(long)]
    json: bool,
}

/// The text of R, G, B and A. The target's format determines how it is parsed.
type Components = [String; 4];

fn build_field_parser(field: StateField) -> impl Fn(&str) -> Result<FieldValue, String> + Clone {
    move |text| field.value_type().parse_value(text).map_err(|error| format!("{error}: {}", error.help))
}

fn split_components(text: &str) -> Result<Components, String> {
    parse_four_items(text, |item| Ok(item.to_owned()))
}

/// Parses the value of `option` as floats or, for an integer `format`, as integer bits. With `is_stored`, an integer must
/// fit its channel, and otherwise 32 bits.
fn parse_color(option: &str, components: &Components, format: Format, is_stored: bool) -> Result<Rgba> {
    let output_encoding = get_integer_output_encoding(format.first_encoding());
    let mut color = Rgba::default();
    for (index, text) in components.iter().enumerate() {
        let encoding =
            format.channels()[index].filter(|_| is_stored).map_or(output_encoding, |channel| channel.encoding);
        let value = if format.is_integer() {
            parse_integer_bits(encoding, text).map(f32::from_bits)
        } else {
            parse_value(text)
        };
        color[index] = value.map_err(|error| {
            Error::request(format!("{option}: channel {} of {format}: {error}", CHANNEL_NAMES[index]), error.help)
        })?;
    }
    Ok(color)
}

fn parse_rgba_codes(text: &str) -> Result<[u32; 4], String> {
    parse_four_items(text, |item| {
        blendcheck::oracle::parse_number(item).ok_or_else(|| format!("expected an unsigned integer, found `{item}`"))
    })
}

impl Explain {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let job = self.build_job()?;
        let rules = self.state.get_rules();
        let outcomes = list_outcomes(&job, rules, self.sample);
        let text = if self.json { format_json(&outcomes, rules) } else { format_text(&job, &outcomes, rules) };
        writeln!(io::stdout(), "{}", text.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }

    fn apply_sample_options(&self, state: &mut BlendState) -> Result<()> {
        state.alpha_to_coverage = self.alpha_to_coverage;
        StateField::SampleCount.set_value(state, 0, self.sample_count);
        if let Some(sample_mask) = self.sample_mask {
            StateField::SampleMask.set_value(state, 0, sample_mask);
        }
        if self.sample >= state.sample_count.into() {
            let message = format!("--sample: expected an index below {}, found {}", state.sample_count, self.sample);
            return Err(Error::request(message, "samples count from 0; --sample-count sets their number"));
        }
        Ok(())
    }

    fn build_job(&self) -> Result<Job> {
        let (format, mut draw) = self.state.build_draw()?;
        self.apply_sample_options(&mut draw.state)?;
        draw.sources = vec![vec![parse_color("--src", &self.src, format, false)?]];
        let state = draw.state;
        let mut job = build_single_draw_job(format, &[self.get_destination_codes(format)?], draw);
        job.targets[0].bytes = job.targets[0].bytes.repeat(state.sample_count.into());
        job.draws[0].source1.extend(self.src1.filter(|_| state.is_dual_source()));
        if let Some(components) = &self.clear {
            let color = state.api.quantize_constant(parse_color("--clear", components, format, true)?);
            job.draws.insert(0, Draw::from_clear_colors(state.api, state.sample_count, &[Some(color)], 1));
        }
        job.check_states().map_err(|rule| Error::request(rule.to_string(), "change the state, or the --api"))?;
        if state.is_dual_source() && self.src1.is_none() {
            return Err(Error::request("the state has a SRC1 factor, but --src1 is missing", "add --src1=R,G,B,A"));
        }
        Ok(job)
    }

    fn get_destination_codes(&self, format: Format) -> Result<[u32; 4]> {
        if let Some(components) = &self.dst {
            let color = parse_color("--dst", components, format, true)?;
            return Ok(if format.is_integer() { color.map(f32::to_bits) } else { encode_without_srgb(format, color) });
        }
        let codes = self.dst_codes.unwrap_or_default();
        if let Some((index, channel)) =
            format.iter_stored_channels().find(|(index, channel)| codes[*index] > channel.encoding.code_mask())
        {
            let (max_code, name, code) = (channel.encoding.code_mask(), CHANNEL_NAMES[index], codes[index]);
            let message =
                format!("--dst-codes: expected at most {max_code} for channel {name} of {format}, found {code}");
            return Err(Error::request(message, "use --dst to specify values instead of codes"));
        }
        Ok(codes)
    }
}

/// One-sample jobs for the permitted coverages of `sample`: the reference's, then the opposite one if alpha-to-coverage
/// permits both.
fn list_outcomes(job: &Job, rules: Rules, sample: usize) -> Vec<Job> {
    let selected = job.select_pixels(&[sample]);
    let draw = &selected.draws[selected.draws.len() - 1];
    let (alpha, uncovered) = (draw.sources[0][0][ALPHA], draw.compute_coverage().pop().flatten());
    let is_decided_by_alpha =
        draw.uses_alpha_to_coverage() && matches!(uncovered, None | Some(Uncovered::AlphaToCoverage));
    if !is_decided_by_alpha || alpha <= 0.0 || alpha >= 1.0 {
        return vec![selected];
    }
    let mut opposite = selected.clone();
    if let Some(selection) = opposite.draws.last_mut().and_then(|draw| draw.options.selection.as_mut()) {
        selection.alpha_coverage = vec![uncovered.is_some().into()];
    }
    // The profile decides for a NaN, and `exact` permits only the reference's choice, so the oracle judges the opposite.
    let (format, mut outputs) = (job.targets[0].format, reference(job, rules.profile));
    format.write_codes(&mut outputs[0], sample, format.read_codes(&reference(&opposite, rules.profile)[0], 0));
    let is_permitted = judge_outputs(job, rules, &outputs).wrong_channels.is_empty();
    [selected].into_iter().chain(is_permitted.then_some(opposite)).collect()
}

fn format_text(job: &Job, outcomes: &[Job], rules: Rules) -> String {
    let mut text = outcomes.iter().map(|outcome| describe_pixel(outcome, rules, 0, 0, None)).join(
        "\nEither outcome is permitted: alpha-to-coverage may keep or remove this sample, unless alpha is at most 0 or at\n\
         least 1. Above is the reference's choice, and below is the other.\n\n",
    );
    if job.is_resolved() {
        text +=
            &format!("\nThis is one sample. {} reads back only the average of all {}.", job.api(), job.sample_count());
    }
    text
}

fn format_json(outcomes: &[Job], rules: Rules) -> String {
    let outcome_channels = outcomes.iter().map(|outcome| explain_pixel(outcome, rules, 0, 0).channels).collect_vec();
    let convert_channel =
        |index: usize| convert_channel_to_json(&outcome_channels.iter().map(|channels| &channels[index]).collect_vec());
    json!({ "channels": (0..outcome_channels[0].len()).map(convert_channel).collect_vec() }).to_string()
}

/// `results` has one channel's result in each outcome, starting with the reference's. The permitted set is their union.
fn convert_channel_to_json(results: &[&ChannelResult]) -> Value {
    let ChannelResult { index, encoding, code, .. } = *results[0];
    let mut value = json!({ "name": CHANNEL_NAMES[index], "code": code, "permitted": null });
    match results.iter().map(|result| result.permitted.as_ref()).collect::<Result<Vec<_>, _>>() {
        Ok(sets) => {
            let runs = merge_runs(encoding, sets.iter().flat_map(|set| set.iter_runs()));
            let (min, max) = (runs.first().map(|run| run.0), runs.last().map(|run| run.1));
            value["permitted"] = json!({ "min": min, "max": max, "nan": sets.iter().any(|set| set.allows_nan()) });
            if runs.len() > 1 {
                value["permitted"]["runs"] = json!(runs);
            }
        }
        Err(reason) => value["unjudged"] = json!(reason),
    }
    value
}

/// Sorts `runs` of codes by value, and joins those that overlap or are adjacent.
fn merge_runs(encoding: Encoding, runs: impl Iterator<Item = (u32, u32)>) -> Vec<(u32, u32)> {
    let mut merged: Vec<(u32, u32)> = Vec::new();
    for (first, last) in runs.sorted_by_key(|&(first, _)| encoding.get_rank(first)) {
        match merged.last_mut() {
            Some((_, end)) if encoding.get_rank(first) <= encoding.get_rank(*end) + 1 => {
                *end = std::cmp::max_by_key(*end, last, |&code| encoding.get_rank(code));
            }
            _ => merged.push((first, last)),
        }
    }
    merged
}
