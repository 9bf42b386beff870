//! `ChildRunner` attributes each failure of a child to its job, and returns correct answers for the other jobs.

use std::process::Command;
use std::time::Duration;

use blendcheck_oracle::{Format, Job, Profile};
use blendcheck_runners::{Answer, ChildRunner, OpenError, Runner, protocol};

use crate::mock_runner::*;

trials![
    answers_batches_larger_than_pipe_buffer_and_batch_limit,
    remaps_packed_indices_around_unsupported_jobs,
    separates_child_stdout_from_answers,
    attributes_crash_with_exit_status_and_stderr,
    attributes_timeout_to_job,
    restarts_child_after_device_loss,
    attributes_truncated_reply_to_job,
    attributes_malformed_reply_to_job,
    attributes_multiple_failures_in_one_batch,
    reports_unreproducible_failure,
    extends_timeout_for_slow_batch,
    aborts_runner_that_fails_every_job,
    continues_after_crashes_on_one_format,
    aborts_runner_that_cannot_restart_on_same_device,
    reports_cause_of_startup_failure,
];

const ANSWERING_MODES: [&str; 2] = ["batching", "unbatched"];

fn get_crash_reason(answer: &Answer) -> &str {
    let Answer::Crashed(reason) = answer else { panic!("{answer:?} is not a crash") };
    reason
}

fn assert_expected_answers(jobs: &[Job], answers: &[Answer]) {
    assert!(answers == jobs.iter().map(build_expected_answer).collect::<Vec<_>>());
}

/// Runs a batch whose job at `index` has `behavior`, and asserts that only that job fails, with all of `fragments` in
/// its message.
fn assert_failure_attributed(
    mode: &'static str,
    behavior: u8,
    index: usize,
    timeout: Duration,
    fragments: &[&str],
) -> TestDirectory {
    let directory = TestDirectory::new();
    let mut runner = directory.spawn_runner(mode, timeout).unwrap();
    let mut behaviors = [SUCCEEDS; 5];
    behaviors[index] = behavior;
    let mut jobs = build_jobs(&behaviors);
    let mut answers = runner.run(&jobs);
    let (_, failed) = (jobs.remove(index), answers.remove(index));
    assert!(
        fragments.iter().all(|fragment| get_crash_reason(&failed).contains(fragment)),
        "{mode}: {failed:?} does not contain all of {fragments:?}"
    );
    assert_expected_answers(&jobs, &answers);
    assert!(!runner.is_aborted());
    directory
}

fn answers_batches_larger_than_pipe_buffer_and_batch_limit() {
    for mode in ANSWERING_MODES {
        let directory = TestDirectory::new();
        let mut runner = directory.spawn_runner(mode, LONG_TIMEOUT).unwrap();
        assert_eq!((runner.identity().driver.as_str(), runner.identity().profile), ("тест 1.0", Profile::Vulkan));
        assert_eq!(runner.capabilities().formats, [Format::R8G8B8A8Unorm, Format::R16Float]);
        for (count, width) in [(400, 2048), (0, 1), (protocol::MAX_BATCH + 1, 1)] {
            let jobs = vec![build_job(SUCCEEDS, Format::R8G8B8A8Unorm, width); count];
            assert_expected_answers(&jobs, &runner.run(&jobs));
        }
        assert_eq!(directory.count_starts(), 1);
    }
}

fn remaps_packed_indices_around_unsupported_jobs() {
    let directory = TestDirectory::new();
    let jobs = [Format::R16Float, Format::A8Unorm, Format::R16Float].map(|format| build_job(SUCCEEDS, format, 4));
    let answers = directory.spawn_runner("batching", LONG_TIMEOUT).unwrap().run_packed(&jobs);
    assert_eq!(answers[1], Answer::Unsupported("format A8_UNORM".into()));
    assert!(matches!(&answers[2], Answer::Done(output) if output.packed_with == [0, 2]), "{answers:?}");
}

fn separates_child_stdout_from_answers() {
    for mode in ANSWERING_MODES {
        let (directory, jobs) = (TestDirectory::new(), build_jobs(&[SUCCEEDS, PRINTS_TO_STDOUT, SUCCEEDS]));
        assert_expected_answers(&jobs, &directory.spawn_runner(mode, LONG_TIMEOUT).unwrap().run(&jobs));
    }
}

fn attributes_crash_with_exit_status_and_stderr() {
    for mode in ANSWERING_MODES {
        assert_failure_attributed(
            mode,
            KILLED,
            0,
            LONG_TIMEOUT,
            &["died", if cfg!(unix) { "SIGKILL" } else { "exit code" }],
        );
        assert_failure_attributed(mode, EXITS, 2, LONG_TIMEOUT, &["died", ": 3)", "fatal error"]);
        assert_failure_attributed(mode, PANICS, 4, LONG_TIMEOUT, &["died", "index out of bounds"]);
    }
}

fn attributes_timeout_to_job() {
    for mode in ANSWERING_MODES {
        assert_failure_attributed(mode, HANGS, 2, SHORT_TIMEOUT, &["hung", "1s", "waiting for a fence"]);
    }
}

fn restarts_child_after_device_loss() {
    for mode in ANSWERING_MODES {
        assert!(assert_failure_attributed(mode, LOSES_DEVICE, 2, LONG_TIMEOUT, &["device lost"]).count_starts() > 1);
    }
}

fn attributes_truncated_reply_to_job() {
    for mode in ANSWERING_MODES {
        assert_failure_attributed(mode, OMITS_PIXEL, 2, LONG_TIMEOUT, &["36", "40"]);
    }
    assert_failure_attributed(
        "unbatched",
        EXITS_MID_REPLY,
        2,
        LONG_TIMEOUT,
        &["died in the middle of a reply", "half done"],
    );
    // The first bytes of the next answer fill the declared length, and must not be accepted as pixels.
    assert_failure_attributed("unbatched", OMITS_BYTES, 2, LONG_TIMEOUT, &["job's ID"]);
    assert_failure_attributed("unbatched", OMITS_BYTES, 4, SHORT_TIMEOUT, &["hung in the middle of a reply"]);
}

fn attributes_malformed_reply_to_job() {
    assert_failure_attributed("unbatched", WRITES_TEXT, 2, LONG_TIMEOUT, &["violated the protocol", "DEBUG: blending"]);
    assert_failure_attributed("unbatched", WRITES_ENDLESSLY, 2, LONG_TIMEOUT, &["violated the protocol", r"\xff"]);
    assert_failure_attributed("unbatched", WRITES_WRONG_JOB_ID, 2, LONG_TIMEOUT, &["job's ID"]);
}

fn attributes_multiple_failures_in_one_batch() {
    for mode in ANSWERING_MODES {
        let (directory, behaviors) = (TestDirectory::new(), [EXITS, LOSES_DEVICE, PANICS, SUCCEEDS, EXITS, SUCCEEDS]);
        let answers = directory.spawn_runner(mode, LONG_TIMEOUT).unwrap().run(&build_jobs(&behaviors));
        let done: Vec<bool> = answers.iter().map(|answer| matches!(answer, Answer::Done(_))).collect();
        assert_eq!(done, behaviors.map(|behavior| behavior == SUCCEEDS));
    }
}

fn reports_unreproducible_failure() {
    assert_failure_attributed("unbatched", EXITS_ONCE, 2, LONG_TIMEOUT, &["died", "a race"]);
    for (behavior, timeout, description) in [(EXITS_ONCE, LONG_TIMEOUT, "a race"), (HANGS_ONCE, SHORT_TIMEOUT, "hung")]
    {
        let (directory, jobs) = (TestDirectory::new(), build_jobs(&[SUCCEEDS, behavior, SUCCEEDS]));
        let answers = directory.spawn_runner("batching", timeout).unwrap().run(&jobs);
        let reason = get_crash_reason(&answers[0]);
        assert!(reason.contains(description) && reason.contains("in a batch of 3 jobs"), "{reason}");
        assert_expected_answers(&jobs[1..], &answers[1..]);
    }
}

fn extends_timeout_for_slow_batch() {
    let (directory, jobs) = (TestDirectory::new(), build_jobs(&[SLOW; 50]));
    assert_expected_answers(&jobs, &directory.spawn_runner("batching", SHORT_TIMEOUT).unwrap().run(&jobs));
}

fn aborts_runner_that_fails_every_job() {
    for (mode, timeout, max_start_count) in [("always-dies", LONG_TIMEOUT, 11), ("always-hangs", SHORT_TIMEOUT / 5, 6)]
    {
        let directory = TestDirectory::new();
        let mut runner = directory.spawn_runner(mode, timeout).unwrap();
        let answers = runner.run(&build_jobs(&[SUCCEEDS; 200]));
        assert!(
            runner.is_aborted() && directory.count_starts() <= max_start_count,
            "{mode}: {} children",
            directory.count_starts()
        );
        assert!(!get_crash_reason(&answers[0]).starts_with("not run"));
        assert_eq!(get_crash_reason(&answers[199]), "not run: the runner fails on every job");
    }
}

fn continues_after_crashes_on_one_format() {
    let directory = TestDirectory::new();
    let mut runner = directory.spawn_runner("dies-on-rgba8", LONG_TIMEOUT).unwrap();
    assert!(
        runner.run(&build_jobs(&[SUCCEEDS; 40])).iter().all(|answer| get_crash_reason(answer).contains("fatal error"))
    );
    let rest = [build_job(SUCCEEDS, Format::R16Float, 4)];
    assert_expected_answers(&rest, &runner.run(&rest));
}

fn aborts_runner_that_cannot_restart_on_same_device() {
    for (mode, expected_reason) in [("starts-once", "the device is gone"), ("changes-device", "other-device")] {
        let directory = TestDirectory::new();
        let mut runner = directory.spawn_runner(mode, LONG_TIMEOUT).unwrap();
        let answers = runner.run(&build_jobs(&[EXITS, SUCCEEDS]));
        assert!(
            get_crash_reason(&answers[0]).contains("fatal error")
                && get_crash_reason(&answers[1]).contains(expected_reason),
            "{answers:?}"
        );
        assert!(runner.is_aborted());
    }
}

fn reports_cause_of_startup_failure() {
    let directory = TestDirectory::new();
    assert_eq!(
        directory.spawn_runner("no-device", LONG_TIMEOUT).err(),
        Some(OpenError::NoDevice("install a driver".into()))
    );
    let failures = [
        (directory.spawn_runner("dies-at-start", LONG_TIMEOUT), "no licence server"),
        (directory.spawn_runner("not-a-runner", LONG_TIMEOUT), "usage: something else"),
        (ChildRunner::spawn(|| Command::new("./no-such-runner"), LONG_TIMEOUT), "`./no-such-runner` did not start"),
    ];
    for (result, fragments) in failures {
        let error = result.err();
        assert!(matches!(&error, Some(OpenError::Failed(text)) if text.contains(fragments)), "{error:?}");
    }
}
