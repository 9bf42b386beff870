//! Parses one `[[case]]`, and runs the checks that involve several of its keys.

use std::sync::Arc;

use blendcheck_oracle::{Api, ApiFamily, Format, Job, Level, NameError};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::axes::{self, SpannedConfig};
use super::job_limits::check_job_limits;
use super::state_checks::check_states;
use super::table_kind::{CaseTable, CaseTableKind};
use super::{expect, pixels};
use crate::case::Case;
use crate::case_config::CaseConfig;
use crate::expansion::{ExceededLimit, Expansion};
use crate::inputs::{Generator, Inputs};
use crate::limits;
use crate::reader::{ErrorSink, Span, SpannedError};
use crate::reader::{Node, scalar};

/// Returns `None` if `api` or `name` is missing, but still reports the table's other errors.
pub(super) fn read_case(
    api: Option<Api>,
    name: Option<Arc<str>>,
    table: &CaseTable<'_>,
    errors: &ErrorSink,
) -> Option<Arc<Case>> {
    let level = table.read("level", errors, scalar::read_name).unwrap_or(Level::Quick);
    let expects_invalid = table.read("invalid", errors, scalar::read_bool).unwrap_or(false);
    let parsed = errors.run_if_no_errors(|| {
        let spanned_config = axes::read_config(api.unwrap_or(Api::D3d12), table, errors);
        if api.is_some() && !expects_invalid {
            spanned_config.check_values(errors);
        }
        let (listed, expectations) = pixels::read_pixels(table, &spanned_config.config, errors);
        let tile_width = table.read("tile_width", errors, |node| scalar::read_integer(node, 1..=Job::MAX_SIDE.into()));
        let generators = read_generators(table, &spanned_config.config, errors);
        (
            spanned_config,
            Inputs { listed, generators, tile_width: tile_width.map(|width| width as usize) },
            expectations,
        )
    });
    let (spanned_config, inputs, expectations) = parsed.filter(|_| api.is_some() && !table.has_unknown_keys())?;
    errors.run_if_no_errors(|| check_key_combinations(&spanned_config, &inputs, table, expects_invalid, errors))?;
    let (name, SpannedConfig { config, spanned_values, .. }) = (name?, spanned_config);
    let expansion = Expansion::new(&config, inputs.part_count(), xxh3_64(name.as_bytes()));
    let expansion = errors.report_if_error(expansion.map_err(|limit| make_limit_error(limit, table.span.clone())))?;
    let case = Arc::new(Case { name, level, config, expansion, inputs });
    errors.report_if_error(check_states(&case, &spanned_values, expects_invalid, table.span.clone()))?;
    expect::check_expectations(&case, &expectations, errors);
    Some(case)
}

fn read_generators(table: &CaseTable<'_>, config: &CaseConfig, errors: &ErrorSink) -> Vec<Generator> {
    let has_pixels = table.get("pixel").is_some();
    let Some(node) = table.get("inputs") else {
        return if has_pixels { Vec::new() } else { Generator::DEFAULT.into() };
    };
    let items =
        errors.report_if_error(scalar::read_items(node)).unwrap_or_default().iter().take_while(|_| !errors.is_full());
    let generators =
        items.filter_map(|item| errors.report_if_error(read_generator(item))).flatten().sorted().dedup().collect_vec();
    if generators.iter().any(|generator| generator.is_sweep()) && generators.len() > 1 {
        errors.report(SpannedError::new(
            node.span(),
            "`inputs`: a sweep cannot be combined with other generators",
            "give it a case of its own",
        ));
    }
    let is_8888 =
        |format: Format| format.bytes_per_pixel() == 4 && format.to_srgb().is_some() && format.padding().is_none();
    let mut formats = (0..config.target_count).flat_map(|target| config.iter_target_formats(target));
    if let Some(format) = formats.find(|&format| generators.contains(&Generator::EveryUnorm8) && !is_8888(format)) {
        let message = format!("`every-unorm8` needs four unsigned 8-bit channels, found format {format}");
        errors.report(SpannedError::new(node.span(), message, "use R8G8B8A8_UNORM, or `every-destination`"));
    }
    generators
}

fn read_generator(node: &Node<'_>) -> Result<Vec<Generator>, SpannedError> {
    if scalar::is_keyword(node, "all") {
        return Ok(Generator::DEFAULT.into());
    }
    scalar::read_with(node, |text| {
        let found = Generator::ALL.into_iter().find(|generator| scalar::is_keyword(node, generator.name()));
        found
            .map(|generator| vec![generator])
            .ok_or_else(|| NameError::unknown("generator", text, Generator::ALL.map(Generator::name)))
    })
}

fn check_key_combinations(
    spanned_config: &SpannedConfig,
    inputs: &Inputs,
    table: &CaseTable<'_>,
    expects_invalid: bool,
    errors: &ErrorSink,
) {
    let config = &spanned_config.config;
    if config.api.family() == ApiFamily::D3d9 {
        spanned_config.check_shared_in_d3d9(errors);
    }
    if !expects_invalid {
        spanned_config.check_combinations(errors);
    }
    if inputs.listed.iter().any(|pixel| pixel.source1.is_none())
        && !expects_invalid
        && spanned_config.find_dual_source_span().is_some()
    {
        for pixel in table.iter_children(CaseTableKind::Pixel, errors) {
            pixel.require("src1", "a dual-source factor reads it: add `src1 = [R, G, B, A]`", errors);
        }
    }
    errors.report_if_error(check_job_limits(spanned_config, inputs, &table.span));
}

fn make_limit_error(limit: ExceededLimit, span: Span) -> SpannedError {
    match limit {
        ExceededLimit::Walk => {
            let message =
                format!("an entry of `walk` has more combinations than the limit of {}", limits::MAX_WALK_STEPS);
            SpannedError::new(span, message, "split it into several entries")
        }
        ExceededLimit::States => {
            let message = format!("the case has more states than the limit of {}", limits::MAX_CASE_STATES);
            SpannedError::new(span, message, "split it, or `walk` some lists instead of multiplying them")
        }
    }
}
