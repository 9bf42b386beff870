//! Attributes the failure of a batch to individual jobs.

use crate::{Answer, Output};

const NOT_REPRODUCED: &str = "no single job reproduced it";

/// Returns an answer for each of `jobs`, which failed as one batch with the message `batch_failure`.
///
/// `run_alone` reruns one job, and returns `Err` with a message if that job fails by itself. Each such job is answered
/// as [`Answer::Crashed`]. If there is none, `batch_failure` is attributed to the first job that ran, so the result
/// always holds a crash. The other jobs keep their outputs, which are still judged.
pub fn isolate_batch_failure<J>(
    jobs: &[J],
    batch_failure: &str,
    mut run_alone: impl FnMut(&J) -> Result<Answer, String>,
) -> Vec<Answer> {
    if jobs.len() <= 1 {
        return vec![Answer::Crashed(batch_failure.into()); jobs.len()];
    }
    let mut is_reproduced = false;
    let mut answers = Vec::with_capacity(jobs.len());
    for job in jobs {
        answers.push(match run_alone(job) {
            // `packed_with` holds indices into the single-job batch, which mean nothing in `jobs`.
            Ok(Answer::Done(output)) => Answer::Done(Output { packed_with: Vec::new(), ..output }),
            Ok(answer) => answer,
            Err(message) => {
                is_reproduced = true;
                Answer::Crashed(message)
            }
        });
    }
    if !is_reproduced {
        let index = answers.iter().position(|answer| matches!(answer, Answer::Done(_))).unwrap_or(0);
        answers[index] = Answer::Crashed(describe_unreproduced_failure(batch_failure, jobs.len()));
    }
    answers
}

fn describe_unreproduced_failure(batch_failure: &str, job_count: usize) -> String {
    // Reports group crashes by the first line. Any later lines are the runner's standard error.
    let (summary, details) = batch_failure.split_at(batch_failure.find('\n').unwrap_or(batch_failure.len()));
    if summary.ends_with(NOT_REPRODUCED) {
        // A runner in a child process has already isolated this failure and described it.
        return batch_failure.into();
    }
    format!("{summary} in a batch of {job_count} jobs; {NOT_REPRODUCED}{details}")
}

/// Runs `jobs` as one batch with `run_batch`, and applies [`isolate_batch_failure`] if that returns an error.
pub fn run_with_isolation<J>(
    jobs: &[J],
    mut run_batch: impl FnMut(&[J]) -> Result<Vec<Answer>, String>,
) -> Vec<Answer> {
    let mut run_and_count = |batch: &[J]| check_answer_count(run_batch(batch)?, batch.len());
    run_and_count(jobs).unwrap_or_else(|failure| {
        isolate_batch_failure(jobs, &failure, |job| Ok(run_and_count(std::slice::from_ref(job))?.remove(0)))
    })
}

pub(crate) fn check_answer_count(answers: Vec<Answer>, job_count: usize) -> Result<Vec<Answer>, String> {
    if answers.len() == job_count {
        Ok(answers)
    } else {
        Err(format!("expected {job_count} answers (one per job), got {}", answers.len()))
    }
}
