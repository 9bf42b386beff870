//! The optional end of a `HELO` message: a set of feature bits, then the data of each set bit, in order of bit.
//!
//! A clear bit has the meaning that the protocol had before the bit existed.

use std::io::Read;

use blendcheck_oracle::{Equation, Format};

use super::Error;
use super::message::{APIS, Body, decode_format, encode_format, find_table_index, pack_flags, write_text, write_words};
use super::request::{read_equation, write_equation};
use crate::{ApiRestriction, Capabilities, DualSourceUsage};

const FEATURE_COUNT: usize = 7;
const MAX_FORMATS: usize = 1024;
const MAX_EQUATIONS: usize = 65_536;
const MAX_RESTRICTIONS: usize = 4096;

/// Returns the feature bits that are required to declare `capabilities`.
pub(super) fn compute_feature_bits(capabilities: &Capabilities) -> u32 {
    pack_flags::<FEATURE_COUNT>([
        capabilities.equations.is_some(),
        !capabilities.write_masks,
        !capabilities.unblendable_formats.is_empty(),
        capabilities.missing_dual_source.is_some(),
        !capabilities.api_restrictions.is_empty(),
        !capabilities.features.is_empty(),
        !capabilities.multisample_formats.is_empty(),
    ])
}

pub(super) fn write_extensions(out: &mut Vec<u8>, capabilities: &Capabilities) {
    write_words(out, &[compute_feature_bits(capabilities)]);
    if let Some(equations) = &capabilities.equations {
        write_words(out, &[equations.len() as u32]);
        for &(color, alpha) in equations {
            write_equation(out, color);
            write_equation(out, alpha);
        }
    }
    if !capabilities.unblendable_formats.is_empty() {
        write_formats(out, &capabilities.unblendable_formats);
    }
    if let Some(usage) = capabilities.missing_dual_source {
        let bits = [usage.removes_min_max_factors, usage.removes_a8_color_equation, usage.emulates_alpha_factor];
        write_words(out, &[pack_flags(bits)]);
    }
    if !capabilities.api_restrictions.is_empty() {
        write_words(out, &[capabilities.api_restrictions.len() as u32]);
        for ApiRestriction { api, missing } in &capabilities.api_restrictions {
            write_words(out, &[find_table_index(&APIS, *api)]);
            write_text(out, &missing.to_string());
        }
    }
    if !capabilities.features.is_empty() {
        write_words(out, &[capabilities.features.bits()]);
    }
    if !capabilities.multisample_formats.is_empty() {
        write_words(out, &[capabilities.multisample_formats.len() as u32]);
        for &(format, sample_count) in &capabilities.multisample_formats {
            write_words(out, &[encode_format(format), sample_count.into()]);
        }
    }
}

/// Reads the extensions into the corresponding fields of `capabilities`.
pub(super) fn read_extensions(body: &mut Body<impl Read>, capabilities: &mut Capabilities) -> Result<(), Error> {
    let [
        has_equations,
        has_no_write_masks,
        has_unblendable_formats,
        has_no_dual_source,
        has_restrictions,
        has_job_features,
        has_multisample_formats,
    ] = body.read_flags::<FEATURE_COUNT>("HELO feature bits")?;
    if has_equations {
        let count = body.read_count("equation count", MAX_EQUATIONS)?;
        capabilities.equations = Some((0..count).map(|_| read_equation_pair(body)).collect::<Result<_, _>>()?);
    }
    capabilities.write_masks = !has_no_write_masks;
    if has_unblendable_formats {
        capabilities.unblendable_formats = read_formats(body)?;
    }
    if has_no_dual_source {
        let [removes_min_max_factors, removes_a8_color_equation, emulates_alpha_factor] =
            body.read_flags("dual-source flags")?;
        capabilities.missing_dual_source =
            Some(DualSourceUsage { removes_min_max_factors, removes_a8_color_equation, emulates_alpha_factor });
    }
    if has_restrictions {
        let count = body.read_count("API restriction count", MAX_RESTRICTIONS)?;
        capabilities.api_restrictions = (0..count).map(|_| read_restriction(body)).collect::<Result<_, _>>()?;
    }
    if has_job_features {
        capabilities.features = body.read_features()?;
    }
    if has_multisample_formats {
        let count = body.read_count("multisample format count", MAX_FORMATS)?;
        capabilities.multisample_formats =
            (0..count).map(|_| read_multisample_format(body)).collect::<Result<_, _>>()?;
    }
    Ok(())
}

pub(super) fn write_formats(out: &mut Vec<u8>, formats: &[Format]) {
    write_words(out, &[formats.len() as u32]);
    for &format in formats {
        write_words(out, &[encode_format(format)]);
    }
}

pub(super) fn read_formats(body: &mut Body<impl Read>) -> Result<Vec<Format>, Error> {
    let count = body.read_count("format count", MAX_FORMATS)?;
    (0..count).map(|_| body.read_enum("format", decode_format)).collect()
}

fn read_multisample_format(body: &mut Body<impl Read>) -> Result<(Format, u8), Error> {
    Ok((body.read_enum("format", decode_format)?, body.read_byte("sample count")?))
}

fn read_equation_pair(body: &mut Body<impl Read>) -> Result<(Equation, Equation), Error> {
    Ok((read_equation(body)?, read_equation(body)?))
}

fn read_restriction(body: &mut Body<impl Read>) -> Result<ApiRestriction, Error> {
    let api = body.read_table_item("API", &APIS)?;
    let missing = body.read_text()?.parse().map_err(|error| Error::Malformed(format!("API restriction: {error}")))?;
    Ok(ApiRestriction { api, missing })
}
