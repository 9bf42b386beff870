//! Reruns new failures, to find those that are flaky or that need a shared draw. Both still count as failures.

use blendcheck_lowering::packed_job;
use blendcheck_oracle::{BlendState, Job, Rules, judge_outputs, reference};
use blendcheck_reports::Status;
use blendcheck_runners::{Answer, Runner};
use itertools::{Itertools, izip};

use crate::results::{JudgedState, PendingState, ROUND_TRIP_DETAIL};

/// Runs the new failures among `judged` again, unpacked. `pending` has the same states in the same order.
pub(super) fn retry_new_failures(
    runner: &mut dyn Runner,
    pending: &[PendingState],
    judged: &mut [JudgedState],
    rules: Rules,
) {
    let indices = judged.iter().positions(|state| state.record.is_new_failure()).collect_vec();
    let jobs = indices.iter().map(|&index| judged[index].job.clone()).collect_vec();
    let answers = runner.run(&jobs);
    for &index in &indices {
        let state = &mut judged[index];
        if state.record.status == Status::Wrong && fails_round_trip(runner, &state.job, rules) {
            state.record.detail = Some(ROUND_TRIP_DETAIL.into());
        }
    }
    for (index, job, answer) in izip!(indices, jobs, answers) {
        let first = &judged[index];
        if matches!(&answer, Answer::Done(output) if output.targets == first.output.targets) {
            continue;
        }
        let retried = pending[index].judge_answer(job, answer, rules).record;
        if first.output.packed_with.len() < 2 {
            judged[index].record.flaky = (retried.status, retried.hash) != (first.record.status, first.record.hash);
        } else if !retried.status.is_failure() {
            judged[index].packed_failure = retry_shared_draw(runner, judged, index, rules);
            let state = &mut judged[index];
            match state.packed_failure {
                Some(_) => state.record.detail = Some("wrong only when it shares a draw with other targets".into()),
                None => state.record.flaky = true,
            }
        }
    }
}

/// Whether the runner changes the samples of a multisampled `job` even when a draw writes none of them. That is tried
/// with an empty write mask and with an empty sample mask, since a fault in either mask would look the same.
fn fails_round_trip(runner: &mut dyn Runner, job: &Job, rules: Rules) -> bool {
    if job.sample_count() == 1 || job.get_expected_outputs().is_some() {
        return false;
    }
    let mut jobs = vec![job.to_round_trip(); 2];
    jobs[1].draws[0].state =
        BlendState { sample_count: job.draws[0].state.sample_count, sample_mask: 0, ..BlendState::new(job.api()) };
    let capabilities = runner.capabilities();
    jobs.retain(|job| capabilities.find_missing_capability(job).is_none());
    let is_wrong = |(job, answer): (&Job, Answer)| {
        let Answer::Done(output) = answer else { return false };
        judge_outputs(job, rules, &output.targets).counts.wrong > 0
    };
    !jobs.is_empty() && jobs.iter().zip(runner.run(&jobs)).all(is_wrong)
}

/// Runs again the draw that the state at `index` shared. If the output is the same, returns that draw as one job, with
/// its targets' bytes.
fn retry_shared_draw(
    runner: &mut dyn Runner,
    judged: &[JudgedState],
    index: usize,
    rules: Rules,
) -> Option<(Job, Vec<Vec<u8>>)> {
    let output = &judged[index].output;
    let member_jobs: Vec<&Job> =
        output.packed_with.iter().map(|&member| Some(&judged.get(member)?.job)).collect::<Option<_>>()?;
    let own_target = output.packed_with.iter().position(|&member| member == index)?;
    let answers = runner.run_packed(&member_jobs.iter().copied().cloned().collect_vec());
    if !matches!(&answers[own_target], Answer::Done(retried) if retried.targets == output.targets) {
        return None;
    }
    let job = packed_job(&member_jobs, own_target);
    // The other members were drawn with constants of their own, so only this state's bytes belong to the job.
    let mut targets = reference(&job, rules.profile);
    targets[own_target].clone_from(output.targets.first()?);
    Some((job, targets))
}
