//! `--baseline` and `--write-baseline`: a pass fails only if it differs from the baseline.

use crate::support::{CASES, Sandbox};

const FAULT: &str = "src_blend:SRC_ALPHA=ONE";
const OTHER_FAULT: &str = "src_blend:DEST_COLOR=ONE";

fn format_run_command(faults: &str, extra: &str) -> String {
    format!("run small.toml --runner faulty:{faults} --baseline known.toml {extra}")
}

fn create_recorded_sandbox(faults: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format_run_command(faults, "--write-baseline"));
    sandbox
}

#[test]
fn counts_known_failures_without_reporting_pass() {
    let sandbox = create_recorded_sandbox(FAULT);
    assert_eq!(sandbox.read_file("known.toml").matches("[[known]]").count(), 1);
    let output = sandbox.run(0, &format_run_command(FAULT, ""));
    assert!(!output.assert_contains("not conformant").stdout.contains("passed"));
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["known_failures"], 8);
}

#[test]
fn fails_on_new_failure() {
    let sandbox = create_recorded_sandbox(FAULT);
    sandbox.run(1, &format_run_command(&format!("{FAULT}+{OTHER_FAULT}"), ""));
    let summary = &sandbox.read_results("blendcheck-out")["summary"];
    assert_eq!([&summary["known_failures"], &summary["new_failures"]], [8, 8]);
}

#[test]
fn fails_on_fixed_known_failure() {
    create_recorded_sandbox(FAULT)
        .run(1, &format_run_command("reference", ""))
        .assert_contains("now passes in 8 states");
}

#[test]
fn fails_on_increased_known_error() {
    let sandbox = Sandbox::new();
    let filter = "--filter '*UNORM/SRC_ALPHA,*'";
    sandbox.run(0, &format_run_command("round-up", &format!("{filter} --write-baseline")));
    sandbox.run(0, &format_run_command("round-up", filter));
    sandbox.run(1, &format_run_command(&format!("round-up+{FAULT}"), filter)).assert_contains("got worse");
}

#[test]
fn rewrite_preserves_reasons_comments_and_unselected_states() {
    let both = format!("{FAULT}+{OTHER_FAULT}");
    let sandbox = create_recorded_sandbox(&both);
    let edit_reason = |line: &str| match line.strip_prefix("reason") {
        Some(rest) if rest.contains("DEST_COLOR") => "# Next quarter.\nreason = \"No multiplier\"\n".to_owned(),
        _ => format!("{line}\n"),
    };
    sandbox.write_file("known.toml", &sandbox.read_file("known.toml").lines().map(edit_reason).collect::<String>());
    let edited = sandbox.read_file("known.toml");

    sandbox.run(0, &format_run_command(&both, "--write-baseline"));
    assert_eq!(sandbox.read_file("known.toml"), edited);

    sandbox.run(0, &format_run_command("reference", "--write-baseline --filter '*/SRC_ALPHA,*'"));
    assert!(sandbox.read_file("known.toml").contains("# Next quarter.\nreason = \"No multiplier\""));
    sandbox.run(0, &format_run_command(OTHER_FAULT, "")).assert_contains("No multiplier");
    sandbox.run(1, &format_run_command(&both, ""));
}

#[test]
fn quick_rewrite_preserves_full_level_entries() {
    let sandbox = Sandbox::new();
    let extra = "[[case]]\nname = 'more'\nlevel = 'full'\nformat = 'R8_UNORM'\nsrc_blend = ['SRC_ALPHA', 'ONE']\n";
    sandbox.write_file("small.toml", &format!("{CASES}{extra}"));
    sandbox.run(0, &format_run_command(FAULT, "--write-baseline"));
    sandbox.run(0, &format_run_command(FAULT, "--write-baseline --level quick"));
    sandbox.run(0, &format_run_command(FAULT, ""));
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["known_failures"], 9);
}

#[test]
fn user_entry_accepts_errors_up_to_its_bound() {
    let sandbox = Sandbox::new();
    let filter = "--filter R8G8B8A8_UNORM";
    sandbox.write_file("known.toml", "[[known]]\nreason = 'Rounds up'\nformat = 'R8G8B8A8_UNORM'\nworst = 1\n");
    sandbox.run(0, &format_run_command("round-up", filter)).assert_contains("Rounds up");
    sandbox.run(1, &format_run_command(FAULT, filter));
}

#[test]
fn special_value_entry_does_not_mask_in_range_errors() {
    let sandbox = Sandbox::new();
    sandbox.write_file("small.toml", "api = 'd3d12'\n[[case]]\nname = 'min'\nformat = 'R32_FLOAT'\nblend_op = 'MIN'\n");
    sandbox.write_file("known.toml", "[[known]]\nreason = 'NaN wins'\nworst = 'any'\nworst_in_range = 0\n");
    sandbox.run(0, &format_run_command("min-max-nan", "")).assert_contains("NaN wins");
    sandbox.run(1, &format_run_command("min-max-nan+blend_op:MIN=MAX", "")).assert_contains("got worse");
}

#[test]
fn filtered_run_detects_second_fault_in_known_state() {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format_run_command("src_blend_alpha:ONE=ZERO", "--write-baseline"));
    sandbox
        .run(1, &format_run_command("src_blend_alpha:ONE=ZERO+swap-source-rb", "--filter '*_UNORM/ONE,ONE,ADD:*'"))
        .assert_contains("got worse");
}

#[test]
fn recorded_bounds_limit_wrong_channels_and_are_rewritten_as_a_model() {
    let sandbox = Sandbox::new();
    let format_baseline = |limit| {
        format!(
            "[[known]]\nreason = 'No alpha' # ticket 7\ncase = 'small'\nsrc_blend = 'SRC_ALPHA'\nworst = 'any'\n\
            recorded = {{ level = 'full', states = 8, wrong = 99999, most_in_a_state = {limit} }}\n"
        )
    };
    sandbox.write_file("known.toml", &format_baseline(4096));
    sandbox.run(0, &format_run_command(FAULT, ""));
    sandbox.write_file("known.toml", &format_baseline(5));
    sandbox.run(1, &format_run_command(FAULT, "--shard 1/3")).assert_contains("wrong channels, up from 5");
    sandbox.run(0, &format_run_command(FAULT, "--write-baseline"));
    let rewritten = sandbox.read_file("known.toml");
    assert!(rewritten.contains("reason = 'No alpha' # ticket 7") && rewritten.contains("model = "), "{rewritten}");
    assert!(!rewritten.contains("worst") && !rewritten.contains("case"), "{rewritten}");
}

#[test]
fn rewrite_over_own_cases_keeps_other_entries() {
    let sandbox = Sandbox::new();
    let entry = "[[known]]\nreason = 'Stores truncate'\nformat = 'R8G8B8A8_UNORM'\nworst = 5\n";
    sandbox.write_file("known.toml", entry);
    sandbox.run(0, &format_run_command("reference", ""));
    sandbox.run(0, &format_run_command("reference", "--write-baseline"));
    assert!(sandbox.read_file("known.toml").ends_with(entry));
}

#[test]
fn rewrite_keeps_every_comment_and_removed_reason() {
    let sandbox = create_recorded_sandbox(FAULT);
    let commented = sandbox
        .read_file("known.toml")
        .replace("unsupported = []", "unsupported = [\n  # ticket 1\n  'format R8_UNORM', # ticket 2\n]")
        .replace("[[known]]\nreason = \"", "# ticket 3\n[[known]] # ticket 4\nreason = \"ticket 5, ");
    sandbox.write_file("known.toml", &format!("\u{feff}{commented}# ticket 6").replace('\n', "\r\n"));
    sandbox.run(0, &format_run_command("reference", "--write-baseline"));
    let rewritten = sandbox.read_file("known.toml");
    assert!((1..=6).all(|number| rewritten.matches(&format!("ticket {number}")).count() == 1), "{rewritten}");
    sandbox.run(0, &format_run_command("reference", ""));
    sandbox.run(1, &format_run_command(FAULT, ""));
}

#[test]
fn user_model_entry_fails_when_fault_is_fixed() {
    let sandbox = Sandbox::new();
    sandbox.write_file("known.toml", &format!("[[known]]\nreason = 'Ignores alpha'\nmodel = ['{FAULT}']\n"));
    let run_suite = |status, faults| {
        sandbox.run(status, &format!("run --level quick --runner faulty:{faults} --baseline known.toml"))
    };
    run_suite(0, FAULT).assert_contains("Ignores alpha");
    run_suite(1, "reference").assert_contains("now passes");
    sandbox.run(0, &format_run_command("reference", ""));
}

#[test]
fn model_entry_is_limited_to_the_formats_that_have_the_fault() {
    let sandbox = Sandbox::new();
    sandbox.write_file("known.toml", &format!("[[known]]\nreason = 'r'\nmodel = '{FAULT}'\nformat = 28\n"));
    sandbox.run(1, &format_run_command(FAULT, ""));
    let summary = &sandbox.read_results("blendcheck-out")["summary"];
    assert_eq!([&summary["known_failures"], &summary["new_failures"]], [4, 4]);
}

#[test]
fn quick_rewrite_removes_restored_capability() {
    let sandbox = Sandbox::new();
    sandbox.write_file("known.toml", "unsupported = ['format R8_UNORM']\nunsupported_at = 'quick'\n");
    sandbox.run(0, "run --level quick --runner cpu --write-baseline known.toml");
    assert!(sandbox.read_file("known.toml").contains("unsupported = []"));
}

#[test]
fn rejects_key_that_matches_no_state() {
    let sandbox = Sandbox::new();
    for (key, expected) in [("case = 'smal'", "did you mean `small`"), ("name = '*/smal/*'", "matches no state")] {
        sandbox.write_file("known.toml", &format!("[[known]]\nreason = 'Typo'\n{key}\nworst = 1\n"));
        sandbox.run(2, &format_run_command("reference", "")).assert_contains(expected);
    }
    sandbox.write_file("known.toml", "[[known]]\nreason = 'Other format'\nformat = 'R8_UNORM'\nworst = 1\n");
    sandbox
        .run(0, &format_run_command("reference", ""))
        .assert_contains("matches no state that ran. It says: Other format");
}

#[test]
fn rejects_invalid_baseline_without_overwriting_it() {
    let sandbox = Sandbox::new();
    let broken = "[[known]]\nreason = 'r'\nworst = 1\nformt = 'R8_UNORM'\n";
    sandbox.write_file("known.toml", broken);
    sandbox
        .run(2, &format_run_command(FAULT, "--write-baseline"))
        .assert_contains("known.toml:4:1")
        .assert_contains("`format`");
    assert_eq!(sandbox.read_file("known.toml"), broken);
}
