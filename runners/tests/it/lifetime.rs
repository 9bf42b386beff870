//! No child or grandchild process outlives its parent.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Stdio};
use std::thread;

use blendcheck_runners::{Answer, Runner};

use crate::mock_runner::*;

trials![
    keeps_child_after_spawning_thread_exits,
    detects_crash_and_kills_grandchild_holding_pipes,
    kills_descendants_when_parent_is_killed,
    kills_children_on_interrupt_without_restart,
];

fn assert_process_exits(directory: &TestDirectory, process: &str) {
    let lock = File::open(directory.join_path(process)).unwrap();
    wait_until(&format!("the {process} ends"), || lock.try_lock().is_ok());
}

/// Spawns a parent process, and waits until its child and grandchild are both blocked.
fn spawn_parent_with_hung_child(directory: &TestDirectory) -> Child {
    let parent = directory.build_command("parent").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the child hangs", || directory.join_path("child").exists());
    for process in ["child", "grandchild"] {
        assert!(File::open(directory.join_path(process)).unwrap().try_lock().is_err());
    }
    parent
}

fn keeps_child_after_spawning_thread_exits() {
    let (directory, jobs) = (TestDirectory::new(), build_jobs(&[SLOW]));
    let mut runner = thread::scope(|scope| scope.spawn(|| directory.spawn_runner("batching", LONG_TIMEOUT)).join())
        .unwrap()
        .unwrap();
    assert_eq!(runner.run(&jobs), [build_expected_answer(&jobs[0])]);
    assert_eq!(directory.count_starts(), 1);
}

fn detects_crash_and_kills_grandchild_holding_pipes() {
    let directory = TestDirectory::new();
    let mut runner = directory.spawn_runner("batching", LONG_TIMEOUT).unwrap();
    let answers = runner.run(&build_jobs(&[EXITS_WITH_GRANDCHILD]));
    assert!(matches!(&answers[..], [Answer::Crashed(reason)] if reason.contains("died")), "{answers:?}");
    assert_process_exits(&directory, "grandchild");
}

fn kills_descendants_when_parent_is_killed() {
    let directory = TestDirectory::new();
    let mut parent = spawn_parent_with_hung_child(&directory);
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert_process_exits(&directory, "child");
    assert_process_exits(&directory, "grandchild");
}

fn kills_children_on_interrupt_without_restart() {
    let directory = TestDirectory::new();
    let mut parent = spawn_parent_with_hung_child(&directory);
    parent.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    assert_eq!(parent.wait_with_output().unwrap().stdout, b"2 answers, aborted: true\n");
    assert_process_exits(&directory, "child");
    assert_process_exits(&directory, "grandchild");
    assert_eq!(directory.count_starts(), 1);
}
