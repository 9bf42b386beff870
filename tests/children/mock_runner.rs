//! A blender whose faults are listed in [`BEHAVIOR_FILE`], separated by spaces, each as `NAME` or `NAME=VALUE`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::{env, thread};

use blendcheck::oracle::{Equation, Factor, Format, Job, Profile};
use blendcheck::runners::protocol::{self, Hello, Request};
use blendcheck::runners::{Answer, Capabilities, Identity, OpenError, Runner};
use blendcheck_faulty::Model;

pub(crate) const BEHAVIOR_FILE: &str = "behavior";
/// The state on which most behaviours trigger: the twentieth of `small.toml`.
pub(crate) const TRIGGER_STATE: &str =
    "d3d12/small/R16G16B16A16_FLOAT/SRC_ALPHA,INV_SRC_ALPHA,SUBTRACT:ONE,ZERO,ADD:RGBA";
pub(crate) const STDERR_MESSAGE: &str = "blend unit 3 is stalled";
/// The equations that `equations=N` declares the first N of. No case of the embedded suite has the last one.
pub(crate) const EQUATIONS: [&str; 2] = ["ONE,INV_SRC_ALPHA,ADD", "INV_DEST_ALPHA,SRC_ALPHA,ADD"];

pub(crate) struct MockRunner {
    behaviors: String,
    model: Model,
}

impl MockRunner {
    pub(crate) fn open() -> Result<Self, OpenError> {
        File::options().create(true).append(true).open("starts").unwrap().write_all(b".").unwrap();
        let mut runner = Self { behaviors: fs::read_to_string(BEHAVIOR_FILE).unwrap(), model: Model::default() };
        runner.model = runner.get_value("model").unwrap_or("reference").parse().unwrap();
        if runner.has_behavior("fail-to-open") {
            Err(OpenError::Failed("the driver is broken".into()))
        } else {
            Ok(runner)
        }
    }

    fn has_behavior(&self, name: &str) -> bool {
        self.behaviors.split(' ').any(|behavior| behavior == name)
    }

    fn get_value(&self, name: &str) -> Option<&str> {
        self.behaviors.split(' ').find_map(|behavior| behavior.strip_prefix(name)?.strip_prefix('='))
    }

    fn is_triggered(&self, name: &str, job: &Job) -> bool {
        let equation = "SRC_ALPHA,INV_SRC_ALPHA,SUBTRACT".parse().unwrap();
        self.has_behavior(name)
            && job.targets[0].format == Format::R16G16B16A16Float
            && job.draws[0].state.entry(0).color == equation
    }

    fn answer_job(&self, job: &Job) -> Answer {
        let (entry, mut job) = (job.draws[0].state.entry(0), job.clone());
        eprintln!("{STDERR_MESSAGE}");
        if self.has_behavior("always-dies") || self.is_triggered("crash", &job) {
            process::exit(3);
        } else if self.is_triggered("hang", &job) {
            hang_forever();
        } else if self.is_triggered("lost-device", &job) {
            return Answer::Crashed("device lost".into());
        } else if self.has_behavior("refuse-all") {
            return Answer::Refused("no".into());
        } else if self.is_triggered("decline", &job)
            || self.has_behavior("decline-one") && entry.color.src == Factor::One
        {
            return Answer::Unsupported("too hard".into());
        } else if self.is_triggered("print", &job) {
            println!("DEBUG: blending");
        }
        if self.has_behavior("8-bit") {
            // This behaviour truncates, so it is correct only on sources that are already quantized.
            let sources = job.draws[0].sources[0].as_flattened_mut();
            sources.iter_mut().for_each(|value| *value = f32::from((*value * 255.0 + 0.01) as u8) / 255.0);
        }
        let mut targets = self.model.blend(&job);
        self.corrupt_output(&job, &mut targets[0]);
        Answer::done(targets)
    }

    fn corrupt_output(&self, job: &Job, bytes: &mut Vec<u8>) {
        let color = job.draws[0].state.entry(0).color;
        // No catalogue model reproduces this fault.
        if self.has_behavior("unknown-fault")
            && job.targets[0].format == Format::R8G8B8A8Unorm
            && color.src == Factor::DestColor
        {
            bytes.iter_mut().skip(1).step_by(4).for_each(|green| *green ^= 0x40);
        }
        // One channel of the first pixel. In an f16 that is an exponent bit.
        if self.is_triggered("corrupt", job) || self.has_behavior("corrupt-all") {
            bytes[1] ^= 0x20;
        }
        if self.has_behavior("corrupt-last") {
            *bytes.last_mut().unwrap() ^= 0x20;
        }
        if self.has_behavior("break-last-equation") && color == EQUATIONS[1].parse().unwrap() {
            bytes.fill(0);
        }
        if self.is_triggered("short-reply", job) {
            bytes.truncate(100);
        }
        if self.is_triggered("flaky", job) && File::create_new("has-failed").is_ok() {
            bytes.reverse();
        }
    }
}

impl Runner for MockRunner {
    fn identity(&self) -> Identity {
        // Like a Vulkan loader, the mock reads its driver from the environment.
        let loaded_driver = env::var("VK_ICD_FILENAMES").ok().filter(|_| self.has_behavior("driver-from-environment"));
        Identity {
            device: self.get_value("device").unwrap_or("Mock").into(),
            driver: loaded_driver.unwrap_or(self.get_value("driver").unwrap_or("1.0").into()),
            profile: self.get_value("profile").map_or(Profile::D3d12, |name| name.parse().unwrap()),
        }
    }

    fn capabilities(&self) -> Capabilities {
        let base = if self.has_behavior("all-features") { Capabilities::all() } else { Capabilities::default() };
        let mut capabilities = Capabilities { sources_8bit: self.has_behavior("8-bit"), ..base };
        capabilities.src_factors.retain(|&factor| !self.has_behavior("no-dest-color") || factor != Factor::DestColor);
        if let Some(count) = self.get_value("equations") {
            let equations = EQUATIONS[..count.parse().unwrap()].iter().map(|text| text.parse::<Equation>().unwrap());
            capabilities.equations = Some(equations.map(|equation| (equation, equation)).collect());
            capabilities.formats = vec![Format::R8G8B8A8Unorm, Format::B5G6R5Unorm, Format::X1R5G5B5, Format::R8Snorm];
            (capabilities.unblendable_formats, capabilities.write_masks) = (vec![Format::R8Snorm], false);
        }
        capabilities
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        jobs.iter().map(|job| self.answer_job(job)).collect()
    }

    /// With `packed-only`, the trigger state is wrong when it shares a draw with the job before it.
    fn run_packed(&mut self, jobs: &[Job]) -> Vec<Answer> {
        let mut answers = self.run(jobs);
        for index in (1..jobs.len()).filter(|&index| self.is_triggered("packed-only", &jobs[index])) {
            let Answer::Done(output) = &mut answers[index] else { continue };
            output.targets[0][1] ^= 0x20;
            output.packed_with = vec![index - 1, index];
        }
        answers
    }
}

/// The system releases the lock on the file `hung` when the process ends, which is how a test detects that.
fn hang_forever() -> ! {
    let name = process::id().to_string();
    let file = File::create(&name).unwrap();
    file.lock().unwrap();
    fs::rename(name, "hung").unwrap();
    loop {
        thread::park();
    }
}

/// With `--mock`, answers each job as it arrives, as a runner in C does.
pub(crate) fn serve_if_requested() -> Option<ExitCode> {
    env::args().any(|argument| argument == "--mock").then(|| {
        serve_protocol(MockRunner::open()).unwrap();
        ExitCode::SUCCESS
    })
}

fn serve_protocol(opened: Result<MockRunner, OpenError>) -> Result<(), protocol::Error> {
    let (mut input, mut reply) = (io::stdin().lock(), Vec::new());
    let send_reply =
        |reply: &mut Vec<u8>| io::stdout().write_all(reply).and(io::stdout().flush()).map(|()| reply.clear());
    let hello = opened.as_ref().map(|runner| Hello {
        identity: runner.identity(),
        capabilities: runner.capabilities(),
        flushes_each_answer: true,
    });
    protocol::write_hello(&mut reply, hello.as_ref().map_err(|error| *error));
    send_reply(&mut reply)?;
    let Ok(runner) = opened else { return Ok(()) };
    protocol::read_jobs_header(&mut input)?;
    while let Some(request) = protocol::read_request(&mut input)? {
        let Request::Job { job_id, job } = request else { continue };
        if runner.is_triggered("garbage", &job) {
            reply.extend(b"DEBUG: blending\n");
        }
        protocol::write_answer(&mut reply, job_id, &runner.answer_job(&job));
        send_reply(&mut reply)?;
    }
    Ok(())
}
