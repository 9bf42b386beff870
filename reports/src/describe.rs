//! Formats the arithmetic of one pixel as text for a terminal.

use blendcheck_oracle::{
    CHANNEL_NAMES, ChannelResult, Draw, DrawTrace, Encoding, Explanation, Job, Permitted, Rules, SampleLocation,
    Verdict, explain_pixel,
};
use comfy_table::{Table, presets};
use itertools::Itertools;

use crate::draw_settings::format_settings;
use crate::formatting::{decode_to_bits, format_hex_code, format_shader_value, get_distance_unit, pluralize_count};
use crate::steps::{Step, TraceField, list_steps};

/// The maximum number of draws that are printed. Earlier draws are only counted.
const MAX_PRINTED_DRAWS: usize = 4;

/// Traces the pixel at index `pixel` of the target at index `target`: its inputs, each step of the reference, and each
/// channel's expected and permitted codes. If the runner's `actual` codes are given, each channel also gets a verdict.
pub fn describe_pixel(job: &Job, rules: Rules, target: usize, pixel: usize, actual: Option<[u32; 4]>) -> String {
    let Explanation { draws, channels } = explain_pixel(job, rules, target, pixel);
    let mut heading = format!("{} {}", job.api(), draws[draws.len() - 1].resolved.format);
    if job.targets.len() > 1 {
        heading += &format!(", target {target}");
    }
    if let Some(SampleLocation { x, y, sample }) = job.select_pixels(&[pixel]).draws[0].find_location(0) {
        heading += &format!(", pixel ({x}, {y})");
        if job.sample_count() > 1 {
            heading += &format!(", sample {sample}");
        }
    } else if job.pixels() > 1 {
        heading += &format!(", pixel ({}, {})", pixel % job.width as usize, pixel / job.width as usize);
    }
    let mut text = match job.get_expected_outputs() {
        Some(_) => format!("{heading}: the steps are Direct3D's, and the expected codes the reference runner's\n"),
        None => format!("{heading}, profile {}\n", rules.profile),
    };
    let skipped_count = draws.len().saturating_sub(MAX_PRINTED_DRAWS);
    if skipped_count > 0 {
        text += &format!("after {}:\n", pluralize_count(skipped_count as u64, "earlier draw"));
    }
    for (index, (draw, trace)) in job.draws.iter().zip(&draws).enumerate().skip(skipped_count) {
        let prefix = if draws.len() > 1 { format!("draw {} of {}: ", index + 1, draws.len()) } else { String::new() };
        let body = match trace.uncovered {
            Some(reason) => format!(" The destination is unchanged: {reason}."),
            None => format_step_table(draw, trace),
        };
        text += &format!("{prefix}{}\n\n{body}\n\n", format_settings(draw, target));
    }
    text + &format_result_table(&channels, actual) + "\n"
}

fn format_step_table(draw: &Draw, trace: &DrawTrace) -> String {
    let steps = list_steps(draw, &trace.resolved);
    let channels = (0..4).filter(|&channel| steps[0].channel_mask[channel]).collect_vec();
    let header = ["", ""].into_iter().chain(channels.iter().map(|&channel| CHANNEL_NAMES[channel]));
    let mut rows = vec![header.map(String::from).collect_vec()];
    for step in steps {
        let cells = channels.iter().map(|&channel| format_step_cell(&step, trace, channel)).collect_vec();
        let is_redundant_clamp = matches!(step.field, TraceField::Clamped(_)) && rows[rows.len() - 1][2..] == cells;
        if !is_redundant_clamp {
            rows.push([step.symbol.into(), step.description].into_iter().chain(cells).collect());
        }
    }
    format_table(rows)
}

fn format_step_cell(step: &Step, trace: &DrawTrace, channel: usize) -> String {
    let bits = step.field.read_bits(trace)[channel];
    match (step.field, trace.resolved.format.channels()[channel]) {
        _ if !step.channel_mask[channel] => String::new(),
        (TraceField::Codes(_), Some(stored)) => format_hex_code(stored.encoding, bits),
        _ => format_shader_value(trace.resolved.format.first_encoding(), bits),
    }
}

fn format_result_table(channels: &[ChannelResult], actual: Option<[u32; 4]>) -> String {
    let header = ["", "expected", "permitted"].into_iter().chain(actual.map(|_| "actual"));
    let mut rows = vec![header.map(String::from).collect()];
    for result in channels {
        let permitted = match &result.permitted {
            Ok(permitted) => format_permitted_codes(result.encoding, permitted),
            Err(reason) => format!("unjudged: {reason}"),
        };
        let expected = format_code_and_value(result.encoding, result.code);
        let mut row = vec![CHANNEL_NAMES[result.index].into(), expected, permitted];
        if let Some(code) = actual.map(|codes| codes[result.index]) {
            row.extend([format_code_and_value(result.encoding, code), format_verdict(result, code)]);
        }
        rows.push(row);
    }
    format_table(rows)
}

fn format_permitted_codes(encoding: Encoding, permitted: &Permitted) -> String {
    let format_range =
        |(first, last)| [first, last].into_iter().dedup().map(|code| format_hex_code(encoding, code)).join(" to ");
    permitted.iter_runs().map(format_range).chain(permitted.allows_nan().then(|| "NaN".into())).join(" or ")
}

fn format_verdict(result: &ChannelResult, actual: u32) -> String {
    let error = match result.encoding.measure_distance(result.code, actual) {
        u32::MAX if result.encoding.is_nan(actual) => "NaN for a number".into(),
        u32::MAX => "a number for NaN".into(),
        distance => format!("{} off", pluralize_count(u64::from(distance), get_distance_unit(result.encoding))),
    };
    match result.classify_code(actual) {
        Verdict::Exact => "exact".into(),
        Verdict::Unjudged => "unjudged".into(),
        Verdict::Permitted => format!("permitted, {error}"),
        Verdict::Wrong => format!("WRONG, {error}"),
    }
}

fn format_code_and_value(encoding: Encoding, code: u32) -> String {
    format!("{} = {}", format_hex_code(encoding, code), format_shader_value(encoding, decode_to_bits(encoding, code)))
}

fn format_table(rows: Vec<Vec<String>>) -> String {
    Table::new().load_style(presets::NOTHING).add_rows(rows).trim_fmt()
}
