//! The messages to a runner: jobs, batch terminators, and notes that runners skip.

use std::io::{BufRead, Read};

use blendcheck_oracle::{
    Api, BlendOp, BlendState, Draw, Equation, Factor, Format, Job, Target, TargetBlend, WriteMask,
};

use super::extended_job::{
    is_extended, read_draw_fields, read_surface_fields, write_draw_fields, write_surface_fields,
};
use super::message::{
    APIS, Body, Kind, decode_format, encode_format, find_table_index, pack_flags, read_version, write_message,
    write_stream_header, write_words,
};
use super::{Error, check_condition};

const SIGNATURE: &[u8] = b"blendcheck>\n";
const JOB: Kind = Kind(*b"JOB ");
const RUN: Kind = Kind(*b"RUN ");
/// Set in the API field of a job that has the [additional fields](super::extended_job).
const EXTENDED_JOB: u32 = 1 << 8;

/// One message to a runner.
#[derive(Debug)]
pub enum Request {
    /// A job to run.
    Job {
        /// The ID that the job's answer must end with.
        job_id: u64,
        /// The job, whose shape has been checked.
        job: Job,
    },
    /// The end of a batch. The runner must now answer all jobs that it has received.
    Run {
        /// Whether the batch's jobs may share draws.
        packed: bool,
    },
    /// A message of any other kind, with its body. Runners skip it.
    Note(Kind, Vec<u8>),
}

/// Appends the header of a stream of jobs.
pub fn write_jobs_header(out: &mut Vec<u8>) {
    write_stream_header(out, SIGNATURE);
}

/// Reads the header of a stream of jobs.
pub fn read_jobs_header(input: &mut impl BufRead) -> Result<(), Error> {
    let mut signature = Vec::new();
    input.take(SIGNATURE.len() as u64).read_to_end(&mut signature)?;
    check_condition(signature == SIGNATURE, || {
        format!("expected the signature `blendcheck>` at the start of the jobs, got `{}`", signature.escape_ascii())
    })?;
    read_version(input)
}

/// Appends `job`, which must pass [`Job::check_shape`].
///
/// # Panics
///
/// If `job` is a [selection](Job::is_selection), which no runner can run.
pub fn write_job(out: &mut Vec<u8>, job_id: u64, job: &Job) {
    assert!(!job.is_selection(), "a selection of samples cannot be sent to a runner");
    let is_extended = is_extended(job);
    let api_field = find_table_index(&APIS, job.api()) | if is_extended { EXTENDED_JOB } else { 0 };
    write_message(out, JOB, |out| {
        out.extend_from_slice(&job_id.to_le_bytes());
        let (target_count, draw_count) = (job.targets.len() as u32, job.draws.len() as u32);
        write_words(out, &[api_field, job.width, job.height, target_count, draw_count]);
        for format in job.iter_formats() {
            write_words(out, &[encode_format(format)]);
            write_words(out, &encode_format_details(job.api(), format));
        }
        if is_extended {
            write_surface_fields(out, job);
        }
        for draw in &job.draws {
            write_draw(out, draw);
            if is_extended {
                write_draw_fields(out, draw);
            }
        }
        job.targets.iter().for_each(|target| out.extend_from_slice(&target.bytes));
    });
}

/// Appends the end of a batch.
pub fn write_run(out: &mut Vec<u8>, packed: bool) {
    write_message(out, RUN, |out| write_words(out, &[pack_flags([packed])]));
}

/// Appends a message that runners skip. `kind` must consist of capital letters and spaces.
pub fn write_note(out: &mut Vec<u8>, kind: Kind, body: &[u8]) {
    write_message(out, kind, |out| out.extend_from_slice(body));
}

/// Reads the next message. Returns `None` at end of file.
pub fn read_request(input: &mut impl BufRead) -> Result<Option<Request>, Error> {
    let is_valid_kind = |kind: Kind| kind.0.iter().all(|&letter| letter.is_ascii_uppercase() || letter == b' ');
    let (kind, mut body) = match Body::read_header(input, is_valid_kind) {
        Err(Error::Ended) => return Ok(None),
        open_result => open_result?,
    };
    let request = match kind {
        JOB => Request::Job { job_id: body.read_value()?, job: read_job(&mut body)? },
        RUN => body.read_flags("RUN flags").map(|[packed]| Request::Run { packed })?,
        _ => Request::Note(kind, body.read_values(body.remaining_len())?),
    };
    body.check_end().map(|()| Some(request))
}

/// Returns the number of `format` in `api` and its pixel size, which are sent so that runners need no format table.
fn encode_format_details(api: Api, format: Format) -> [u32; 2] {
    [format.get_number_in(api).unwrap_or(0), format.bytes_per_pixel() as u32]
}

fn write_draw(out: &mut Vec<u8>, Draw { state, constant, sources, source1, .. }: &Draw) {
    write_words(
        out,
        &[pack_flags([state.separate_alpha, state.srgb_write, state.independent_blend, !source1.is_empty()])],
    );
    write_words(out, &constant.map(f32::to_bits));
    for entry in state.targets {
        write_words(out, &[entry.enable.into()]);
        write_equation(out, entry.color);
        write_equation(out, entry.alpha);
        write_words(out, &[entry.write_mask.bits().into()]);
    }
    sources.iter().chain([source1]).for_each(|source| out.extend_from_slice(bytemuck::cast_slice(source)));
}

fn read_job(body: &mut Body<impl Read>) -> Result<Job, Error> {
    let (api, is_extended) = body
        .read_enum("API", |number| Some((*APIS.get((number & !EXTENDED_JOB) as usize)?, number & EXTENDED_JOB != 0)))?;
    let [width, height, target_count, draw_count]: [u32; 4] = body.read_value()?;
    Job::check_size(width, height, target_count as usize, draw_count as usize)?;
    let pixel_count = width as usize * height as usize;
    let formats: Vec<Format> = (0..target_count).map(|_| read_format(body, api)).collect::<Result<_, _>>()?;
    let surface =
        is_extended.then(|| read_surface_fields(body, [width, height], &formats, draw_count as usize)).transpose()?;
    let mut draws = Vec::new();
    for _ in 0..draw_count {
        let mut draw = read_draw(body, api, formats.len(), pixel_count)?;
        if let Some(surface) = surface {
            read_draw_fields(body, surface, &mut draw)?;
        }
        draws.push(draw);
    }
    let mut job = Job { width, height, targets: Vec::new(), draws };
    for format in formats {
        let bytes = body.read_values(job.count_input_samples() * format.bytes_per_pixel())?;
        job.targets.push(Target { format, bytes });
    }
    job.check_shape()?;
    if let Some(surface) = surface {
        surface.check_job(&job)?;
    }
    Ok(job)
}

fn read_format(body: &mut Body<impl Read>, api: Api) -> Result<Format, Error> {
    let format = body.read_enum("format", decode_format)?;
    let details: [u32; 2] = body.read_value()?;
    check_condition(details == encode_format_details(api, format), || {
        format!(
            "expected API format number and pixel size {:?} for {format}, got {details:?}",
            encode_format_details(api, format)
        )
    })?;
    Ok(format)
}

fn read_draw(body: &mut Body<impl Read>, api: Api, target_count: usize, pixel_count: usize) -> Result<Draw, Error> {
    let [separate_alpha, srgb_write, independent_blend, has_source1] = body.read_flags("draw flags")?;
    let constant = body.read_value()?;
    let mut state = BlendState { separate_alpha, srgb_write, independent_blend, ..BlendState::new(api) };
    for entry in &mut state.targets {
        let [enable] = body.read_flags("blend enable")?;
        let (color, alpha) = (read_equation(body)?, read_equation(body)?);
        *entry = TargetBlend {
            enable,
            color,
            alpha,
            write_mask: body.read_enum("write mask", WriteMask::from_bits)?,
            logic_op: None,
        };
    }
    let sources = (0..target_count).map(|_| body.read_values(pixel_count)).collect::<Result<_, _>>()?;
    Ok(Draw {
        state,
        constant,
        sources,
        source1: body.read_values(if has_source1 { pixel_count } else { 0 })?,
        options: Default::default(),
    })
}

pub(super) fn write_equation(out: &mut Vec<u8>, Equation { src, dest, op }: Equation) {
    write_words(out, &[src.number(), dest.number(), op.number()]);
}

pub(super) fn read_equation(body: &mut Body<impl Read>) -> Result<Equation, Error> {
    let mut read_factor = || body.read_enum("blend factor", Factor::from_number);
    Ok(Equation::new(read_factor()?, read_factor()?, body.read_enum("blend op", BlendOp::from_number)?))
}
