//! The `ANSW` message: a runner's answer to one job.
//!
//! The job ID is the last field, so an answer with missing or extra bytes at any offset is rejected.

use std::io::{BufRead, Read};

use blendcheck_oracle::Job;

use super::message::{Body, Kind, pack_flags, write_message, write_text, write_words};
use super::{Error, MAX_BATCH, check_condition};
use crate::{Answer, Output};

const ANSWER: Kind = Kind(*b"ANSW");
const DONE: u32 = 0;
const UNSUPPORTED: u32 = 1;
const REFUSED: u32 = 2;
const CRASHED: u32 = 3;

/// Appends `answer` for the job with ID `job_id`.
pub fn write_answer(out: &mut Vec<u8>, job_id: u64, answer: &Answer) {
    let write_reason = |out: &mut Vec<u8>, status, reason| {
        write_words(out, &[status]);
        write_text(out, reason);
    };
    write_message(out, ANSWER, |out| {
        match answer {
            Answer::Done(Output { targets, emulated, packed_with }) => {
                write_words(out, &[DONE, pack_flags([*emulated]), packed_with.len() as u32]);
                packed_with.iter().for_each(|&index| write_words(out, &[index as u32]));
                targets.iter().for_each(|bytes| out.extend_from_slice(bytes));
            }
            Answer::Unsupported(reason) => write_reason(out, UNSUPPORTED, reason),
            Answer::Refused(reason) => write_reason(out, REFUSED, reason),
            Answer::Crashed(reason) => write_reason(out, CRASHED, reason),
        }
        out.extend_from_slice(&job_id.to_le_bytes());
    });
}

/// Reads the answer to `job`, which was sent with ID `job_id`. An answer with another ID is an error.
pub fn read_answer(input: &mut impl BufRead, job_id: u64, job: &Job) -> Result<Answer, Error> {
    let (_, mut body) = Body::read_header(input, |kind| kind == ANSWER)?;
    let answer = match body.read_enum("status", |status| (status <= CRASHED).then_some(status))? {
        DONE => Answer::Done(read_output(&mut body, job)?),
        UNSUPPORTED => Answer::Unsupported(body.read_text()?),
        REFUSED => Answer::Refused(body.read_text()?),
        _ => Answer::Crashed(body.read_text()?),
    };
    check_condition(body.read_value::<u64>()? == job_id, || {
        "expected the job's ID at the end of the answer: it is another job's, or its length field is wrong".into()
    })?;
    body.check_end().map(|()| answer)
}

fn read_output(body: &mut Body<impl Read>, job: &Job) -> Result<Output, Error> {
    let [emulated] = body.read_flags("ANSW flags")?;
    let packed_job_count = body.read_count("packed job count", MAX_BATCH)?;
    let packed_with = body.read_values::<u32>(packed_job_count)?.into_iter().map(|index| index as usize).collect();
    let sizes = job.iter_formats().map(|format| job.count_output_samples() * format.bytes_per_pixel());
    let (expected_len, actual_len) =
        (sizes.clone().sum::<usize>(), body.remaining_len().saturating_sub(size_of::<u64>()));
    check_condition(actual_len == expected_len, || {
        format!("the answer has {actual_len} bytes of pixels, expected {expected_len}")
    })?;
    Ok(Output { targets: sizes.map(|size| body.read_values(size)).collect::<Result<_, _>>()?, emulated, packed_with })
}
