//! The first message from a runner: `HELO` with its identity and capabilities, or `FAIL` with an error.

use std::io::{BufRead, Read};

use blendcheck_oracle::{Api, BlendOp, Factor, Job, MAX_TARGETS, Profile};

use super::Error;
use super::extensions::{compute_feature_bits, read_extensions, read_formats, write_extensions, write_formats};
use super::message::{
    APIS, Body, Kind, find_table_index, pack_flags, read_version, write_message, write_stream_header, write_text,
    write_words,
};
use crate::{Capabilities, Identity, OpenError};

const SIGNATURE: &[u8] = b"blendcheck<\n";
const HELLO: Kind = Kind(*b"HELO");
const FAILURE: Kind = Kind(*b"FAIL");
const PROFILES: [Profile; 6] =
    [Profile::Exact, Profile::D3d12, Profile::D3d9, Profile::Vulkan, Profile::OpenGl, Profile::Metal];
/// The maximum size of the output that a launcher or start-up code may write before the signature.
const MAX_BANNER_BYTES: u64 = 64 << 10;

/// The contents of a `HELO` message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hello {
    /// The runner's device, driver and default profile.
    pub identity: Identity,
    /// The jobs that the runner supports.
    pub capabilities: Capabilities,
    /// The runner sends each answer before it starts the next job, so a failure belongs to the first unanswered job.
    pub flushes_each_answer: bool,
}

/// Appends the stream header, then `HELO` or `FAIL` according to `open_result`.
pub fn write_hello(out: &mut Vec<u8>, open_result: Result<&Hello, &OpenError>) {
    write_stream_header(out, SIGNATURE);
    match open_result {
        Ok(hello) => write_message(out, HELLO, |out| write_hello_body(out, hello)),
        Err(error @ (OpenError::NoDevice(reason) | OpenError::Failed(reason))) => write_message(out, FAILURE, |out| {
            write_words(out, &[pack_flags([matches!(error, OpenError::NoDevice(_))])]);
            write_text(out, reason);
        }),
    }
}

/// Reads the stream header and the first message. The inner error holds the contents of a `FAIL` message.
pub fn read_hello(input: &mut impl BufRead) -> Result<Result<Hello, OpenError>, Error> {
    skip_banner(input)?;
    read_version(input)?;
    let (kind, mut body) = Body::read_header(input, |kind| matches!(kind, HELLO | FAILURE))?;
    let open_result = if kind == HELLO {
        Ok(read_hello_body(&mut body)?)
    } else {
        let ([no_device], reason) = (body.read_flags("FAIL flags")?, body.read_text()?);
        Err(if no_device { OpenError::NoDevice(reason) } else { OpenError::Failed(reason) })
    };
    body.check_end().map(|()| open_result)
}

/// Reads up to the end of the signature.
fn skip_banner(input: &mut impl BufRead) -> Result<(), Error> {
    let mut input = input.take(MAX_BANNER_BYTES + SIGNATURE.len() as u64);
    let mut received = Vec::new();
    while !received.ends_with(SIGNATURE) {
        match input.read_until(b'\n', &mut received) {
            Ok(1..) => {}
            result if received.is_empty() => return Err(result.map_or_else(Error::from, |_| Error::Ended)),
            _ => {
                let start = received[..received.len().min(60)].escape_ascii();
                return Err(Error::Malformed(format!(
                    "expected the runner's signature `blendcheck<` within 64 KiB of output, got `{start}`"
                )));
            }
        }
    }
    Ok(())
}

fn write_hello_body(out: &mut Vec<u8>, Hello { identity, capabilities, flushes_each_answer }: &Hello) {
    let has_extensions = compute_feature_bits(capabilities) != 0;
    write_words(
        out,
        &[
            find_table_index(&PROFILES, identity.profile),
            pack_flags([
                *flushes_each_answer,
                capabilities.sources_8bit,
                !capabilities.post_blend_srgb,
                capabilities.refuses_invalid,
                has_extensions,
            ]),
            encode_set(&capabilities.apis, encode_api),
            encode_set(&capabilities.src_factors, Factor::number),
            encode_set(&capabilities.dest_factors, Factor::number),
            encode_set(&capabilities.ops, BlendOp::number),
            capabilities.max_targets.min(MAX_TARGETS) as u32,
            capabilities.max_draws.min(Job::MAX_DRAWS) as u32,
        ],
    );
    write_formats(out, &capabilities.formats);
    write_text(out, &identity.device);
    write_text(out, &identity.driver);
    if has_extensions {
        write_extensions(out, capabilities);
    }
}

fn read_hello_body(body: &mut Body<impl Read>) -> Result<Hello, Error> {
    let profile = body.read_table_item("profile", &PROFILES)?;
    let [flushes_each_answer, sources_8bit, gamma_space_srgb, refuses_invalid, has_extensions] =
        body.read_flags("HELO flags")?;
    let mut capabilities = Capabilities {
        apis: read_set(body, "APIs", &APIS, encode_api)?,
        src_factors: read_set(body, "source factors", &Factor::ALL, Factor::number)?,
        dest_factors: read_set(body, "destination factors", &Factor::ALL, Factor::number)?,
        ops: read_set(body, "ops", &BlendOp::ALL, BlendOp::number)?,
        max_targets: body.read_count("maximum target count", MAX_TARGETS)?,
        max_draws: body.read_count("maximum draw count", Job::MAX_DRAWS)?,
        formats: read_formats(body)?,
        sources_8bit,
        post_blend_srgb: !gamma_space_srgb,
        refuses_invalid,
        ..Capabilities::default()
    };
    let identity = Identity { device: body.read_text()?, driver: body.read_text()?, profile };
    if has_extensions {
        read_extensions(body, &mut capabilities)?;
    }
    capabilities.validate().map_err(|error| Error::Malformed(error.to_string()))?;
    Ok(Hello { identity, capabilities, flushes_each_answer })
}

fn encode_api(api: Api) -> u32 {
    find_table_index(&APIS, api)
}

/// Returns a word with bit `encode(item)` set for each of `items`.
fn encode_set<T: Copy>(items: &[T], encode: fn(T) -> u32) -> u32 {
    items.iter().fold(0, |bits, &item| bits | 1 << encode(item))
}

/// Reads the field named `field` as the inverse of [`encode_set`]. The result is a subset of `universe`.
fn read_set<T: Copy>(
    body: &mut Body<impl Read>,
    field: &str,
    universe: &[T],
    encode: fn(T) -> u32,
) -> Result<Vec<T>, Error> {
    let bits = body.read_bits(field, encode_set(universe, encode))?;
    Ok(universe.iter().copied().filter(|&item| bits >> encode(item) & 1 == 1).collect())
}
