//! Measures a device's implementation-defined blending behaviour. docs/probe.md explains each property.

mod arithmetic;
mod context;
mod fit;
mod inputs;
mod properties;
mod special_values;
mod substitutes;
mod table;
#[cfg(test)]
mod tests;

use blendcheck_oracle::{Format, Rules};
use blendcheck_reports::{Note, Pass, ProbeRow, ProbeTable};
use blendcheck_runners::{Answer, CheckedRunner, Identity, Runner};
use itertools::Itertools;

use self::context::ProbeContext;
use self::properties::FormatProperties;
use self::table::{PROPERTY_NAMES, format_row};

/// Probes each of `formats` that `runner` can blend. The returned pass has no states, and its `probe` is the table.
pub fn probe_runner(name: &str, runner: &mut dyn Runner, formats: &[Format]) -> Pass {
    let Identity { device, driver, profile } = runner.identity();
    let capabilities = runner.capabilities();
    let rules = Rules { profile, post_blend_srgb: capabilities.post_blend_srgb };
    let mut pass = Pass::new(name.to_owned(), device, driver, rules);
    pass.sources_8bit = capabilities.sources_8bit;
    let mut runner = CheckedRunner(runner);
    let mut rows = Vec::new();
    for &format in formats {
        let mut context = ProbeContext::new(&mut runner, &capabilities, format);
        let properties = measure_format(&mut context);
        if let Some(properties) = &properties {
            rows.push(ProbeRow { format, answers: format_row(properties).into() });
        }
        let (outcome, detail) = match context.first_error {
            Some(Answer::Crashed(message)) => ("crashed", message),
            Some(Answer::Refused(message)) => ("was refused", message),
            Some(Answer::Unsupported(capability)) if properties.is_none() => {
                *pass.unsupported.entry(capability).or_default() += 1;
                continue;
            }
            Some(Answer::Unsupported(capability)) => {
                let text = format!(
                    "On {format} the runner's own equations replaced unsupported ones where possible (missing: {capability})."
                );
                pass.notes.push(Note { text, fails: false });
                continue;
            }
            _ => continue,
        };
        pass.notes.push(Note { text: format!("A job on {format} {outcome}: {detail}"), fails: true });
    }
    pass.probe = Some(ProbeTable { questions: PROPERTY_NAMES.map(String::from).to_vec(), rows });
    pass
}

/// Returns `None` if the runner cannot blend the format of `context`.
fn measure_format(context: &mut ProbeContext<'_>) -> Option<FormatProperties> {
    let encoding = context.encoding;
    let observations =
        context.run_blend_or_substitutes(arithmetic::OVER, 1.0, &inputs::generate_in_range_pairs(encoding));
    let observations = observations.into_iter().flatten().collect_vec();
    let over = observations.first()?;
    Some(FormatProperties {
        encoding,
        arithmetic: arithmetic::measure_blend_arithmetic(context),
        conversion: arithmetic::measure_store_conversion(context),
        errors: arithmetic::measure_errors(context, &observations),
        denormals: special_values::measure_denormals(context),
        zero_times_infinity: special_values::measure_zero_times_infinity(context),
        min_max_nan: special_values::measure_min_max_nan(context),
        overflow: special_values::measure_overflow(context),
        constant_clamp: special_values::measure_constant_clamp(context),
        srgb_space: arithmetic::identify_srgb_space(encoding, over),
    })
}
