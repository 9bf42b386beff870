//! Writes `[[case.pixel]]` tables.

use std::fmt;

use blendcheck_oracle::{Draw, Format, Job, Target};
use itertools::Itertools;

use super::{format_color, format_source};

pub(super) fn write_pixel_table(f: &mut fmt::Formatter<'_>, job: &Job, pixel: usize) -> fmt::Result {
    writeln!(f, "\n[[case.pixel]]")?;
    let draws = job.draws.iter().filter(|draw| !draw.is_clear()).collect_vec();
    if !draws.is_empty() {
        let sources = draws.iter().flat_map(|draw| job.iter_formats().zip(&draw.sources));
        write_value_or_list(f, "src", sources.map(|(format, source)| format_source(format, source[pixel])))?;
    }
    if draws.iter().any(|draw| draw.state.is_dual_source()) {
        let format_source1 = |draw: &&Draw| format_color(draw.source1.get(pixel).copied().unwrap_or_default());
        write_value_or_list(f, "src1", draws.iter().map(format_source1))?;
    }
    if draws.iter().any(|draw| !draw.options.shader_coverage.is_empty()) {
        let masks = draws.iter().map(|draw| draw.options.shader_coverage.get(pixel).unwrap_or(&u32::MAX));
        write_value_or_list(f, "shader_coverage", masks.map(|mask| format!("{mask:#x}")))?;
    }
    if draws.iter().any(|draw| !draw.options.discards.is_empty()) {
        let flags = draws.iter().map(|draw| draw.options.discards.get(pixel).is_some_and(|&flag| flag != 0));
        write_value_or_list(f, "discard", flags.map(|flag| flag.to_string()))?;
    }
    let mut stored_samples = Vec::new();
    for (Target { format, bytes }, sample) in job.targets.iter().cartesian_product(0..job.sample_count()) {
        stored_samples.push((*format, format.copy_pixels(bytes, &[sample * job.pixels() + pixel])));
    }
    let codes = stored_samples.iter().map(|(format, bytes)| format_codes(*format, format.read_codes(bytes, 0)));
    write_value_or_list(f, "dst_codes", codes)?;
    if job.iter_formats().any(|format| format.padding().is_some()) {
        let padding =
            stored_samples.iter().map(|(format, bytes)| format.padding().map_or(0, |padding| padding.read_code(bytes)));
        write_value_or_list(f, "padding", padding.map(|bits| bits.to_string()))?;
    }
    Ok(())
}

/// Writes `values` as a single value if all are equal, and otherwise as a list.
fn write_value_or_list(f: &mut fmt::Formatter<'_>, key: &str, values: impl Iterator<Item = String>) -> fmt::Result {
    let values = values.collect_vec();
    match values.iter().all_equal_value() {
        Ok(only) => writeln!(f, "{key} = {only}"),
        Err(_) => writeln!(f, "{key} = [\n    {},\n]", values.join(",\n    ")),
    }
}

/// Formats `codes` in decimal for a fixed-point `format`, and otherwise in hex.
fn format_codes(format: Format, codes: [u32; 4]) -> String {
    let code = |code: u32| if format.is_fixed_point() { code.to_string() } else { format!("{code:#x}") };
    format!("[{}]", codes.map(code).join(", "))
}
