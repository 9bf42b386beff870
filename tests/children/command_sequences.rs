//! Random sequences of commands on one project directory. Whatever came before, a new wrong pixel never exits 0, an
//! unchanged runner never fails, and no reason or comment is lost.

use std::collections::BTreeSet;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::launch_mode::create_cli_command;
use crate::support::{Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn()>] = named_tests![command_sequences_keep_verdicts_and_comments];

/// Faults that fail `small.toml` under any seed. They are in different slots, so that none masks another.
const FAULTS: [&str; 3] = ["src_blend:SRC_ALPHA=ONE", "zero-beats-nan", "dest_blend_alpha:ZERO=ONE"];
const OWN_CASES: &str = "api = 'd3d12'\n[[case]]\nname = 'own'\nformat = 28\nblend_enable = false\n";
const SHARD_COUNT: usize = 2;

#[derive(Debug, Clone)]
enum Step {
    Run,
    RunWithCorruptPixel,
    RunShardsAndMerge,
    MergeAfterShardsFailToStart,
    Interrupt { signal: &'static str },
    RewriteBaseline,
    RewriteOverOtherStates { arguments: &'static str },
    EditBaseline,
    ChangeSeed(u64),
    AddFault(usize),
}

fn generate_step() -> impl Strategy<Value = Step> {
    let other_states = vec!["own.toml", "small.toml --filter '*UNORM/ONE,*'", "small.toml --shard 2/5"];
    prop_oneof![
        2 => Just(Step::Run),
        2 => Just(Step::RunWithCorruptPixel),
        2 => Just(Step::RunShardsAndMerge),
        1 => Just(Step::MergeAfterShardsFailToStart),
        1 => prop::sample::select(vec!["INT", "KILL"]).prop_map(|signal| Step::Interrupt { signal }),
        3 => Just(Step::RewriteBaseline),
        2 => prop::sample::select(other_states).prop_map(|arguments| Step::RewriteOverOtherStates { arguments }),
        2 => Just(Step::EditBaseline),
        2 => (0..1000_u64).prop_map(Step::ChangeSeed),
        3 => (0..FAULTS.len()).prop_map(Step::AddFault),
    ]
}

struct Project {
    sandbox: Sandbox,
    seed: u64,
    faults: BTreeSet<usize>,
    /// The faults that the baseline holds.
    recorded_faults: BTreeSet<usize>,
    /// The reasons and comments that the user has written.
    user_texts: Vec<String>,
}

impl Project {
    fn create_command(&self, faults: &BTreeSet<usize>, extra_behavior: &str, arguments: &str) -> std::process::Command {
        let model = ["reference"].into_iter().chain(faults.iter().map(|&index| FAULTS[index])).join("+");
        let arguments = format!("run {arguments} --baseline known.toml --seed {}", self.seed);
        create_cli_command(&self.sandbox, &format!("model={model} {extra_behavior}"), &arguments)
    }

    fn run(&self, status: i32, extra_behavior: &str, arguments: &str) {
        run_expecting_status(status, &mut self.create_command(&self.faults, extra_behavior, arguments));
    }

    fn get_expected_status(&self) -> i32 {
        i32::from(self.faults != self.recorded_faults)
    }

    fn run_shards(&self, extra_behavior: &str) {
        for index in 1..=SHARD_COUNT {
            let arguments = format!("small.toml --shard {index}/{SHARD_COUNT} --out parts/{index}");
            self.create_command(&self.faults, extra_behavior, &arguments).output().unwrap();
        }
    }

    fn apply_step(&mut self, step: &Step) {
        match *step {
            Step::Run => self.run(self.get_expected_status(), "", "small.toml --out parts"),
            Step::RunWithCorruptPixel => self.run(1, "corrupt", "small.toml --out parts"),
            Step::RunShardsAndMerge => {
                self.run_shards("");
                self.sandbox.run(self.get_expected_status(), "merge parts --out parts");
            }
            Step::MergeAfterShardsFailToStart => {
                self.run_shards("");
                self.run_shards("fail-to-open");
                self.sandbox.run(2, "merge parts --out merged");
            }
            Step::Interrupt { signal } => self.interrupt_rewrite(signal),
            Step::RewriteBaseline => {
                self.run(0, "", "small.toml --write-baseline --out parts");
                self.recorded_faults.clone_from(&self.faults);
            }
            Step::RewriteOverOtherStates { arguments } => {
                let arguments = format!("{arguments} --write-baseline --out other");
                run_expecting_status(0, &mut self.create_command(&self.recorded_faults, "", &arguments));
            }
            Step::EditBaseline => self.edit_baseline(),
            Step::ChangeSeed(seed) => self.seed = seed,
            Step::AddFault(index) => _ = self.faults.insert(index),
        }
        let baseline = self.sandbox.read_file("known.toml");
        assert!(self.user_texts.iter().all(|text| baseline.contains(text)), "{:?} in:\n{baseline}", self.user_texts);
    }

    #[cfg(unix)]
    fn interrupt_rewrite(&self, signal: &str) {
        let read_files = || ["known.toml", "parts/results.json"].map(|name| self.sandbox.read_file(name));
        let earlier = read_files();
        let mut command = self.create_command(&self.faults, "hang", "small.toml --write-baseline --out parts");
        assert!(!crate::child_failures::interrupt_hung_run(&self.sandbox, &mut command, signal).status.success());
        assert!(read_files() == earlier);
    }

    #[cfg(not(unix))]
    fn interrupt_rewrite(&self, _signal: &str) {}

    /// Rewords each reason that is still the diagnosis, and comments on every other line.
    fn edit_baseline(&mut self) {
        let mut edited = String::new();
        for (index, line) in self.sandbox.read_file("known.toml").lines().enumerate() {
            let text = format!("user text {}.", self.user_texts.len());
            if line.starts_with("reason") && !line.contains("user text") {
                edited += &format!("reason = '{text}'\n");
            } else if index % 2 == 0 {
                edited += &format!("{line} # {text}\n");
            } else {
                edited += &format!("{line}\n");
                continue;
            }
            self.user_texts.push(text);
        }
        self.sandbox.write_file("known.toml", &edited);
    }
}

fn command_sequences_keep_verdicts_and_comments() {
    let case_count = std::env::var("PROPTEST_CASES").map_or(16, |count| count.parse().unwrap());
    let config = ProptestConfig {
        cases: case_count,
        max_shrink_iters: 40,
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let result = TestRunner::new(config).run(&prop::collection::vec(generate_step(), 8..16), |steps| {
        let (faults, recorded_faults, user_texts) = Default::default();
        let mut project = Project { sandbox: Sandbox::new(), seed: 0, faults, recorded_faults, user_texts };
        project.sandbox.write_file("own.toml", OWN_CASES);
        for step in [Step::RewriteBaseline].iter().chain(&steps).chain(&[Step::Run]) {
            project.apply_step(step);
        }
        Ok(())
    });
    result.unwrap();
}
