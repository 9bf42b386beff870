//! The mock runner that tests start as a child process. The first byte of a job's target selects its behaviour, and a
//! successful answer is the target with every bit inverted.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode};
use std::time::Duration;
use std::{env, thread};

use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Profile, Target};
use blendcheck_runners::protocol::{self, Hello, Request};
use blendcheck_runners::{
    Answer, Capabilities, ChildRunner, Identity, OpenError, Output, Runner, claim_stdout, kill_children, serve,
};
use tempfile::TempDir;

pub(crate) const SUCCEEDS: u8 = 0;
pub(crate) const KILLED: u8 = 1;
pub(crate) const EXITS: u8 = 2;
pub(crate) const PANICS: u8 = 3;
pub(crate) const HANGS: u8 = 4;
pub(crate) const LOSES_DEVICE: u8 = 5;
pub(crate) const OMITS_PIXEL: u8 = 6;
pub(crate) const EXITS_ONCE: u8 = 7;
pub(crate) const HANGS_ONCE: u8 = 8;
pub(crate) const SLOW: u8 = 9;
pub(crate) const PRINTS_TO_STDOUT: u8 = 10;
pub(crate) const EXITS_WITH_GRANDCHILD: u8 = 11;
pub(crate) const HANGS_WITH_GRANDCHILD: u8 = 12;
// The remaining behaviours require the "unbatched" mode, which writes protocol messages directly.
pub(crate) const WRITES_TEXT: u8 = 13;
pub(crate) const WRITES_ENDLESSLY: u8 = 14;
pub(crate) const WRITES_WRONG_JOB_ID: u8 = 15;
pub(crate) const OMITS_BYTES: u8 = 16;
pub(crate) const EXITS_MID_REPLY: u8 = 17;

/// A timeout that never expires in a passing test.
pub(crate) const LONG_TIMEOUT: Duration = Duration::from_secs(120);
/// A timeout for tests that expect it to expire.
pub(crate) const SHORT_TIMEOUT: Duration = Duration::from_secs(1);
const MODE_VARIABLE: &str = "BLENDCHECK_TEST_MODE";

/// The temporary working directory of a test's child processes.
pub(crate) struct TestDirectory(TempDir);

impl TestDirectory {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn join_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn build_command(&self, mode: &str) -> Command {
        build_command(mode, self.0.path())
    }

    pub(crate) fn spawn_runner(&self, mode: &'static str, timeout: Duration) -> Result<ChildRunner, OpenError> {
        let working_directory = self.0.path().to_owned();
        ChildRunner::spawn(move || build_command(mode, &working_directory), timeout)
    }

    /// Returns the number of mock runners that have started.
    pub(crate) fn count_starts(&self) -> u64 {
        self.join_path("starts").metadata().unwrap().len()
    }
}

fn build_command(mode: &str, working_directory: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(MODE_VARIABLE, mode).env("RUST_BACKTRACE", "0").current_dir(working_directory);
    command
}

pub(crate) fn build_job(behavior: u8, format: Format, width: u32) -> Job {
    let mut bytes: Vec<u8> = (0..width as usize * format.bytes_per_pixel()).map(|index| index as u8).collect();
    bytes[0] = behavior;
    let draw = Draw::new(BlendState::new(Api::D3d12), vec![[0.5; 4]; width as usize]);
    Job { width, height: 1, targets: vec![Target { format, bytes }], draws: vec![draw] }
}

/// Builds a job for each of `behaviors`, all of different widths.
pub(crate) fn build_jobs(behaviors: &[u8]) -> Vec<Job> {
    behaviors.iter().zip(8..).map(|(&behavior, width)| build_job(behavior, Format::R8G8B8A8Unorm, width)).collect()
}

pub(crate) fn build_expected_answer(job: &Job) -> Answer {
    Answer::done(job.targets.iter().map(|target| target.bytes.iter().map(|byte| !byte).collect()).collect())
}

pub(crate) fn run_if_child() -> Option<ExitCode> {
    let mode = env::var(MODE_VARIABLE).ok()?;
    match mode.as_str() {
        "grandchild" => hold_lock_forever("grandchild"),
        "parent" => run_parent(),
        "no-device" => return Some(serve(|| Err(OpenError::NoDevice("install a driver".into())))),
        "dies-at-start" => exit_with_error("no licence server"),
        "not-a-runner" => println!("usage: something else"),
        "starts-once" if !create_marker_once("started") => exit_with_error("the device is gone"),
        "unbatched" => answer_jobs_individually(MockRunner::open(mode)).unwrap(),
        _ => return Some(serve(|| Ok(Box::new(MockRunner::open(mode))))),
    }
    Some(ExitCode::SUCCESS)
}

struct MockRunner {
    mode: String,
    device: &'static str,
}

impl MockRunner {
    fn open(mode: String) -> Self {
        File::options().create(true).append(true).open("starts").unwrap().write_all(b".").unwrap();
        let changed = mode == "changes-device" && !create_marker_once("started");
        Self { mode, device: if changed { "other-device" } else { "mock-device" } }
    }

    fn answer_job(&self, job: &Job) -> Answer {
        let Target { format, bytes } = &job.targets[0];
        let behavior = match self.mode.as_str() {
            "always-dies" => EXITS,
            "always-hangs" => HANGS,
            "dies-on-rgba8" if *format == Format::R8G8B8A8Unorm => EXITS,
            _ => bytes[0],
        };
        match behavior {
            KILLED => kill_self(),
            EXITS => exit_with_error("fatal error"),
            PANICS => panic!("index out of bounds"),
            HANGS => block_forever(),
            LOSES_DEVICE => return Answer::Crashed("device lost".into()),
            OMITS_PIXEL => return Answer::done(vec![bytes[4..].to_vec()]),
            EXITS_ONCE if create_marker_once("exited") => exit_with_error("a race"),
            HANGS_ONCE if create_marker_once("hung") => block_forever(),
            SLOW => thread::sleep(SHORT_TIMEOUT / 20),
            PRINTS_TO_STDOUT => println!("{}", "driver log output\n".repeat(20_000)),
            EXITS_WITH_GRANDCHILD => {
                spawn_grandchild();
                exit_with_error("leaving");
            }
            HANGS_WITH_GRANDCHILD => {
                spawn_grandchild();
                hold_lock_forever("child");
            }
            _ => {}
        }
        build_expected_answer(job)
    }
}

impl Runner for MockRunner {
    fn identity(&self) -> Identity {
        Identity { device: self.device.into(), driver: "тест 1.0".into(), profile: Profile::Vulkan }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { formats: vec![Format::R8G8B8A8Unorm, Format::R16Float], ..Capabilities::default() }
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        jobs.iter().map(|job| self.answer_job(job)).collect()
    }

    fn run_packed(&mut self, jobs: &[Job]) -> Vec<Answer> {
        let pack = |answer| match answer {
            Answer::Done(output) => Answer::Done(Output { packed_with: (0..jobs.len()).collect(), ..output }),
            other => other,
        };
        self.run(jobs).into_iter().map(pack).collect()
    }
}

/// Answers each job as it arrives, as a runner in C does.
fn answer_jobs_individually(mock_runner: MockRunner) -> Result<(), protocol::Error> {
    println!("a launcher's banner");
    let (mut output, mut input) = (claim_stdout()?, io::stdin().lock());
    let hello =
        Hello { identity: mock_runner.identity(), capabilities: mock_runner.capabilities(), flushes_each_answer: true };
    let mut reply = Vec::new();
    protocol::write_hello(&mut reply, Ok(&hello));
    output.write_all(&reply)?;
    protocol::read_jobs_header(&mut input)?;
    while let Some(request) = protocol::read_request(&mut input)? {
        let Request::Job { job_id, job } = request else { continue };
        let behavior = job.targets[0].bytes[0];
        reply.clear();
        protocol::write_answer(
            &mut reply,
            job_id.wrapping_sub((behavior == WRITES_WRONG_JOB_ID).into()),
            &mock_runner.answer_job(&job),
        );
        match behavior {
            WRITES_TEXT => reply = b"DEBUG: blending\n".to_vec(),
            WRITES_ENDLESSLY => loop {
                output.write_all(&[0xff; 4096])?;
            },
            OMITS_BYTES => drop(reply.drain(24..28)),
            EXITS_MID_REPLY => {
                output.write_all(&reply[..30])?;
                exit_with_error("half done");
            }
            _ => {}
        }
        output.write_all(&reply)?;
    }
    Ok(())
}

/// Runs a child that hangs. After a line of input, calls `kill_children` as Ctrl-C does, and prints the outcome.
fn run_parent() {
    let mut runner = ChildRunner::spawn(|| build_command("batching", Path::new(".")), LONG_TIMEOUT).unwrap();
    thread::spawn(|| io::stdin().lines().next().map(|_| kill_children()));
    let answers = runner.run(&build_jobs(&[HANGS_WITH_GRANDCHILD, SUCCEEDS]));
    println!("{} answers, aborted: {}", answers.len(), runner.is_aborted());
}

fn create_marker_once(marker: &str) -> bool {
    File::create_new(marker).is_ok()
}

fn exit_with_error(stderr_message: &str) -> ! {
    eprintln!("{stderr_message}");
    process::exit(3)
}

/// Terminates this process, with SIGKILL on Unix so that no core file is written.
fn kill_self() -> ! {
    #[cfg(unix)]
    nix::sys::signal::raise(nix::sys::signal::Signal::SIGKILL).unwrap();
    process::abort()
}

fn block_forever() -> ! {
    eprintln!("waiting for a fence");
    loop {
        thread::park();
    }
}

/// Locks the file `name` and blocks. Tests detect this process's exit by the release of the lock.
fn hold_lock_forever(name: &str) -> ! {
    let file = File::create("unlocked").unwrap();
    file.lock().unwrap();
    fs::rename("unlocked", name).unwrap();
    block_forever()
}

/// Starts a grandchild that shares this process's pipes.
fn spawn_grandchild() {
    #[expect(clippy::zombie_processes, reason = "the test requires an orphaned process")]
    build_command("grandchild", Path::new(".")).spawn().unwrap();
    wait_until("the grandchild starts", || Path::new("grandchild").exists());
}

pub(crate) fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let poll_interval = Duration::from_millis(10);
    let mut attempts = (0..3000).map(|_| thread::sleep(poll_interval));
    assert!(attempts.any(|()| condition()), "timed out waiting until {description}");
}
