//! Tests of `blendcheck export` and `blendcheck verify`.

use blendcheck::runners::protocol::{self, Hello, Request};
use blendcheck::runners::{Capabilities, Runner};

use crate::support::Sandbox;

/// Returns the messages that `runner` writes for the file `jobs`: its hello, then one answer per job.
fn run_jobs_file(
    sandbox: &Sandbox,
    jobs: &str,
    mut runner: Box<dyn Runner>,
    capabilities: Capabilities,
) -> Vec<Vec<u8>> {
    let mut messages = vec![Vec::new()];
    protocol::write_hello(
        &mut messages[0],
        Ok(&Hello { identity: runner.identity(), capabilities, flushes_each_answer: true }),
    );
    let mut jobs = &fs_err::read(sandbox.path(jobs)).unwrap()[..];
    protocol::read_jobs_header(&mut jobs).unwrap();
    while let Some(request) = protocol::read_request(&mut jobs).unwrap() {
        if let Request::Job { job_id, job } = request {
            protocol::write_answer(messages.push_mut(Vec::new()), job_id, &runner.run(&[job])[0]);
        }
    }
    messages
}

fn run_jobs_file_on_model(sandbox: &Sandbox, jobs: &str, model: &str) -> Vec<Vec<u8>> {
    run_jobs_file(sandbox, jobs, blendcheck_faulty::open(model).unwrap(), Capabilities::default())
}

fn write_messages(sandbox: &Sandbox, name: &str, messages: &[Vec<u8>]) {
    fs_err::write(sandbox.path(name), messages.concat()).unwrap();
}

fn create_exported_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(0, "export small.toml --out jobs --expected expected").assert_contains("24 jobs");
    sandbox
}

#[test]
fn verifies_expected_answers_without_case_files() {
    let sandbox = create_exported_sandbox();
    fs_err::remove_file(sandbox.path("small.toml")).unwrap();
    sandbox.run(0, "verify jobs expected --out out").assert_contains("passed");
    assert_eq!(sandbox.read_results("out")["summary"]["exact"], 24 * 1024 * 4);
    assert!(sandbox.read_file("out/junit.xml").contains("<testcase") && sandbox.path("out/index.html").exists());
}

#[test]
fn verify_matches_run_and_applies_baseline() {
    let (sandbox, fault) = (create_exported_sandbox(), "src_blend:SRC_ALPHA=ONE");
    write_messages(&sandbox, "answers", &run_jobs_file_on_model(&sandbox, "jobs", fault));
    let output = sandbox.run(1, "verify jobs answers --out offline");
    sandbox.run(1, &format!("run small.toml --runner faulty:{fault} --out online"));
    let [offline, online] = ["offline", "online"].map(|out| sandbox.read_results(out));
    for part in ["/summary", "/passes/0/states", "/passes/0/findings/0/sentence"] {
        assert_eq!(offline.pointer(part).unwrap(), online.pointer(part).unwrap(), "{part}");
    }
    sandbox.run(0, output.get_line_suffix("rerun: blendcheck")).assert_contains("Wrote 1 job");

    sandbox.run(0, "verify jobs answers --write-baseline known.toml");
    sandbox.run(0, "verify jobs answers --baseline known.toml").assert_contains("known failures");
    write_messages(&sandbox, "answers", &run_jobs_file_on_model(&sandbox, "jobs", "reference"));
    sandbox.run(1, "verify jobs answers --baseline known.toml").assert_contains("now passes");
}

#[test]
fn corrupt_answers_give_partial_results() {
    let sandbox = create_exported_sandbox();
    type Corruption = fn(&mut Vec<Vec<u8>>);
    let corruptions: [(Corruption, u64, &str); 7] = [
        (|messages| messages.truncate(11), 10, "ends early"),
        (|messages| messages[24].truncate(100), 23, "middle of a message"),
        (|messages| messages.swap(3, 4), 2, "job's ID"),
        (|messages| drop(messages.remove(5)), 4, "job's ID"),
        (|messages| messages[8] = messages[7].clone(), 7, "job's ID"),
        (|messages| messages.insert(6, b"$finish called\n".into()), 5, "$finish called"),
        (|messages| messages.extend_from_within(..), 23, "found more data"),
    ];
    for (corrupt_messages, judged_count, expected_message) in corruptions {
        let mut messages = run_jobs_file_on_model(&sandbox, "jobs", "reference");
        corrupt_messages(&mut messages);
        write_messages(&sandbox, "answers", &messages);
        let output = sandbox.run(2, "verify jobs answers --out out --write-baseline known.toml");
        output
            .assert_contains(&format!("answers: at job {} of 24 (d3d12/small/", judged_count + 1))
            .assert_contains(expected_message)
            .assert_contains("partial");
        assert_eq!(sandbox.read_results("out")["summary"]["states"], judged_count, "{expected_message}");
        assert!(!sandbox.path("known.toml").exists());
        sandbox.run(2, "merge out --out merged");
    }
}

#[test]
fn rejects_mismatched_files_and_preserves_results() {
    let sandbox = create_exported_sandbox();
    sandbox.run(0, "verify jobs expected");
    let earlier = sandbox.read_file("blendcheck-out/results.json");
    sandbox.run(0, "export small.toml --seed 1 --out other");
    sandbox.write_file("empty", "");
    let mut jobs = fs_err::read(sandbox.path("jobs")).unwrap();
    let version = jobs.windows(10).position(|text| text == br#""version":"#).unwrap() + 10;
    jobs[version] = b'7';
    write_messages(&sandbox, "later", &[jobs]);
    for (files, expected_message) in [
        ("other expected", "another job's"),
        ("expected jobs", "expected the signature `blendcheck>`"),
        ("jobs jobs", "runner's signature"),
        ("jobs empty", "empty: the stream ends early"),
        ("jobs absent", "absent"),
        ("later expected", "version 7"),
    ] {
        sandbox.run(2, &format!("verify {files}")).assert_contains(expected_message);
        assert_eq!(sandbox.read_file("blendcheck-out/results.json"), earlier, "{files}");
    }
    sandbox.run(2, "export small.toml --out jobs --expected ./jobs").assert_contains("must be different files");
    sandbox.run(2, "export small.toml --seed 1 --out jobs --expected small.toml/x").assert_contains("small.toml/x");
    sandbox.run(0, "verify jobs expected");
}

#[test]
fn attributes_corruption_to_jobs_file() {
    let sandbox = create_exported_sandbox();
    let mut jobs = fs_err::read(sandbox.path("jobs")).unwrap();
    let last_job_offset = jobs.len() - 100;
    write_messages(&sandbox, "short", &[jobs[..last_job_offset].to_vec()]);
    sandbox
        .run(2, "verify short expected")
        .assert_contains("short: at job 24 of 24")
        .assert_contains("middle of a message");
    jobs[last_job_offset] ^= 0x40;
    write_messages(&sandbox, "flipped", &[jobs]);
    sandbox
        .run(2, "verify flipped expected")
        .assert_contains("flipped: at job 24 of 24")
        .assert_contains("the job is corrupt");
}

#[test]
fn undeclared_jobs_are_counted_as_unsupported() {
    let sandbox = create_exported_sandbox();
    let formats = vec![blendcheck::oracle::Format::R8G8B8A8Unorm];
    let runner = blendcheck_faulty::open("reference").unwrap();
    write_messages(
        &sandbox,
        "answers",
        &run_jobs_file(&sandbox, "jobs", runner, Capabilities { formats, ..Capabilities::default() }),
    );
    sandbox.run(0, "verify jobs answers --out out");
    assert_eq!(sandbox.read_results("out")["passes"][0]["unsupported"]["format R16G16B16A16_FLOAT"], 12);
}

#[test]
fn merges_separately_verified_shards() {
    let sandbox = create_exported_sandbox();
    sandbox.run(0, "verify jobs expected --out whole");
    for shard in 1..=2 {
        sandbox.run(0, &format!("export small.toml --shard {shard}/2 --out part --expected answers"));
        sandbox.run(0, &format!("verify part answers --out parts/{shard}"));
    }
    sandbox.run(0, "merge parts --out merged");
    assert_eq!(sandbox.read_results("merged"), sandbox.read_results("whole"));
}

#[cfg(unix)]
#[test]
fn exports_jobs_to_pipe() {
    let sandbox = create_exported_sandbox();
    let piped = sandbox.create_command("export small.toml --out /dev/stdout").output().unwrap();
    assert!(piped.status.success() && piped.stdout == fs_err::read(sandbox.path("jobs")).unwrap());
}

#[test]
fn export_does_not_replace_its_case_file() {
    let sandbox = Sandbox::new();
    let before = sandbox.read_file("small.toml");
    sandbox.run(2, "export small.toml --out small.toml").assert_contains("would replace a case file");
    assert_eq!(sandbox.read_file("small.toml"), before);
}

/// Exports one basic state and three that need `--extended`, with `options`.
fn export_mixed_cases(sandbox: &Sandbox, options: &str, expected_message: &str) {
    let case = |name: &str, keys: &str| format!("[[case]]\nname = \"{name}\"\nblend_enable = false\n{keys}\n");
    let cases = [
        case("samples", "format = \"R8_UNORM\"\nsample_count = 4"),
        case("basic", "format = \"R8_UNORM\""),
        case("integer", "format = \"R8_SINT\""),
        case("logic", "format = \"R8_UINT\"\nlogic_op = \"XOR\""),
    ];
    sandbox.write_file("mixed.toml", &format!("api = \"d3d12\"\n{}", cases.concat()));
    let command = format!("export mixed.toml --out jobs --expected expected {options}");
    sandbox.run(0, command.trim_end()).assert_contains(expected_message);
}

#[test]
fn default_export_counts_extended_states_as_unsupported() {
    let sandbox = Sandbox::new();
    export_mixed_cases(&sandbox, "", "Wrote 1 job to jobs");
    let messages = run_jobs_file(&sandbox, "jobs", Box::new(blendcheck_cpu::CpuRunner::default()), Capabilities::all());
    assert_eq!(messages.len(), 2);
    write_messages(&sandbox, "answers", &messages);
    sandbox.run(0, "verify jobs answers --out out").assert_contains("export --extended");
    let unsupported = &sandbox.read_results("out")["passes"][0]["unsupported"];
    assert_eq!(*unsupported, serde_json::json!({"4 samples": 1, "format R8_SINT": 1, "logic ops": 1}));

    sandbox.run(0, "export mixed.toml --seed 1 --out other");
    sandbox.run(2, "verify other answers --out out").assert_contains("must come from a runner that read the same jobs");
    sandbox.run(2, "export mixed.toml --filter */logic/* --out other").assert_contains("add --extended");
}

#[test]
fn extended_export_verifies_every_state() {
    let sandbox = Sandbox::new();
    export_mixed_cases(&sandbox, "--extended", "Wrote 4 jobs to jobs");
    sandbox.run(0, "verify jobs expected --out out");
    assert_eq!(sandbox.read_results("out")["passes"][0]["unsupported"], serde_json::json!({}));

    let mut messages =
        run_jobs_file(&sandbox, "jobs", Box::new(blendcheck_cpu::CpuRunner::default()), Capabilities::all());
    // The last sample of the multisampled job precedes the 8-byte job ID.
    let last_sample_index = messages[1].len() - 9;
    messages[1][last_sample_index] ^= 0x80;
    write_messages(&sandbox, "answers", &messages);
    let output = sandbox.run(1, "verify jobs answers --out out");
    sandbox.run(0, output.get_line_suffix("rerun: blendcheck")).assert_contains("Wrote 1 job");
}
