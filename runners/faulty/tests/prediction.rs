//! A model predicts the wrong channels of its own faults on any legal blender, and no others.

use std::sync::LazyLock;

use blendcheck_cases::{Group, Suite};
use blendcheck_faulty::{Category, Conformance, Model, ModelEntry, get_catalogue};
use blendcheck_oracle::{
    Api, BlendState, Draw, Format, Job, Level, Profile, Rules, Target, WrongChannel, judge_outputs,
};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

/// Every fourth pixel of each valid basic state of `quick`, on inputs other than the default seed's.
static JOBS: LazyLock<Vec<Job>> = LazyLock::new(|| {
    let states = Suite::embedded().groups(Level::Quick).iter().flat_map(Group::states).collect_vec();
    let jobs =
        states.par_iter().filter(|state| state.invalid.is_none() && state.id.is_basic()).map(|state| state.job(7));
    jobs.map(|job| job.select_pixels(&(0..job.pixels().min(1024)).step_by(4).collect_vec())).collect()
});

/// The failing jobs that are checked for each fault.
const FAILING_JOB_COUNT: usize = 6;

fn parse_model(names: &str) -> Model {
    names.parse().unwrap()
}

/// A job in which a blender has wrong channels.
struct Failure<'a> {
    job: &'a Job,
    rules: Rules,
    outputs: Vec<Vec<u8>>,
    wrong: Vec<WrongChannel>,
}

impl<'a> Failure<'a> {
    fn from_outputs(job: &'a Job, profile: Profile, outputs: Vec<Vec<u8>>) -> Option<Self> {
        let wrong = judge_outputs(job, profile.into(), &outputs).wrong_channels;
        (!wrong.is_empty()).then_some(Self { job, rules: profile.into(), outputs, wrong })
    }

    fn find_unpredicted(&self, model: &Model) -> Vec<WrongChannel> {
        let Self { job, rules, outputs, wrong } = self;
        let unpredicted = model.find_unpredicted_channels(job, *rules, outputs, wrong);
        assert_eq!(model.predicts_all_channels(job, *rules, outputs, wrong, 0), unpredicted.is_empty());
        unpredicted
    }
}

/// The jobs that `fault` fails on the reference under `d3d12`, with a large stride so that the first few differ.
fn iter_failures(fault: &'static ModelEntry) -> impl Iterator<Item = Failure<'static>> {
    const STRIDE: usize = 61;
    let model = Model::default().with(fault);
    let jobs = (0..STRIDE).flat_map(|start| JOBS.iter().skip(start).step_by(STRIDE));
    jobs.filter(|job| fault.may_affect_job(job))
        .filter_map(move |job| Failure::from_outputs(job, Profile::D3d12, model.blend(job)))
}

fn iter_faults() -> impl Iterator<Item = &'static ModelEntry> {
    let faults = get_catalogue().iter().filter(|entry| entry.conformance == Conformance::Forbidden);
    // selections.rs checks the entries that need more than a basic job.
    let faults = faults.filter(|entry| JOBS.iter().any(|job| entry.may_affect_job(job)));
    let (generated, written): (Vec<_>, Vec<_>) = faults.partition(|entry| entry.category == Category::Generated);
    written.into_iter().chain(generated.into_iter().step_by(101))
}

/// One pixel of one target through a draw of `equation` for each source.
fn build_job(format: Format, equation: &str, dest: [f32; 4], sources: &[[f32; 4]]) -> Job {
    let equation = equation.parse().unwrap();
    let mut bytes = vec![0; format.bytes_per_pixel()];
    format.write_codes(&mut bytes, 0, format.encode(dest));
    let state = BlendState::blending(Api::D3d12, equation, equation);
    let draws = sources.iter().map(|&source| Draw::new(state, vec![source])).collect();
    Job { width: 1, height: 1, targets: vec![Target { format, bytes }], draws }
}

/// The distance from the predicted set, if R holds `code` after a job of one pixel. `None` where `code` is not wrong.
fn measure_distance(model: &Model, job: &Job, profile: Profile, code: u32) -> Option<u32> {
    let (format, mut outputs) = (job.targets[0].format, Model::default().blend(job));
    let [_, green, blue, alpha] = format.read_codes(&outputs[0], 0);
    format.write_codes(&mut outputs[0], 0, [code, green, blue, alpha]);
    let failure = Failure::from_outputs(job, profile, outputs)?;
    Some(failure.find_unpredicted(model).first().map_or(0, |wrong_channel| wrong_channel.distance))
}

/// The wrong codes of R that `model` predicts in a job of one pixel.
fn list_predicted_codes(model: &Model, job: &Job, profile: Profile) -> Vec<u32> {
    let last_code = job.targets[0].format.channels()[0].unwrap().encoding.code_mask();
    (0..=last_code).filter(|&code| measure_distance(model, job, profile, code) == Some(0)).collect()
}

#[test]
fn each_fault_predicts_its_wrong_channels_on_any_legal_blender() {
    let blenders = ["reference", "target-precision+fixed8", "fixed12", "f16+fused"].map(parse_model);
    let check_fault = |fault: &'static ModelEntry| {
        let (model, mut results) = (Model::default().with(fault), Vec::new());
        let jobs = iter_failures(fault).take(FAILING_JOB_COUNT).map(|failure| failure.job);
        for (job, legal, profile) in iproduct!(jobs, &blenders, [Profile::D3d12, Profile::Vulkan]) {
            let blender = legal.clone().with(fault);
            if let Some(failure) = Failure::from_outputs(job, profile, blender.blend(job)) {
                results.push((format!("{blender} under {profile}"), failure.find_unpredicted(&model).len()));
            }
        }
        results
    };
    let faults = iter_faults().collect_vec();
    let results: Vec<_> = faults.par_iter().copied().flat_map_iter(check_fault).collect();
    let unpredicted = results.iter().filter(|(_, channel_count)| *channel_count > 0).collect_vec();
    assert!(unpredicted.is_empty(), "{unpredicted:#?}");
    assert!(results.len() > faults.len() * blenders.len() * FAILING_JOB_COUNT, "{} failures", results.len());
}

#[test]
fn no_fault_predicts_corrupted_outputs() {
    let faults = iter_faults().collect_vec();
    let too_permissive = faults.into_par_iter().filter(|&fault| {
        let model = Model::default().with(fault);
        iter_failures(fault).take(2).any(|Failure { job, mut outputs, .. }| {
            for (index, byte) in outputs.iter_mut().flatten().enumerate() {
                *byte = ((index as u32).wrapping_mul(0x9e37_79b9) >> 24) as u8;
            }
            // One random code in a few is predicted by chance on a channel of 1 to 5 bits.
            Failure::from_outputs(job, Profile::D3d12, outputs)
                .is_some_and(|corrupted| 2 * corrupted.find_unpredicted(&model).len() < corrupted.wrong.len())
        })
    });
    let too_permissive: Vec<_> = too_permissive.collect();
    assert!(too_permissive.is_empty(), "{too_permissive:?}");
}

#[test]
fn second_fault_in_failing_states_is_not_predicted() {
    let pairs = [
        ("overflow-to-nan", "negative-zero-lost"),
        ("overflow-to-nan", "float-clamped"),
        ("packed-truncation", "round-up"),
        ("packed-truncation", "shifted-565"),
        ("float-lerp", "float-clamped"),
        ("fixed-lerp", "truncate"),
        ("srgb-curve", "srgb-wrong-branch"),
        ("a8-colour-op", "truncate"),
        ("truncate", "no-source-clamp"),
    ];
    for (known, injected) in pairs {
        let (model, blender) = (parse_model(known), parse_model(&format!("{known}+{injected}")));
        let mut known_failures = iter_failures(model.entries[0]);
        let is_caught = known_failures.any(|Failure { job, .. }| {
            // Where both faults set the store, the known one's hook takes precedence. So the other is also tried alone.
            [blender.blend(job), parse_model(injected).blend(job)].into_iter().any(|outputs| {
                let failure = Failure::from_outputs(job, Profile::D3d12, outputs);
                failure.is_some_and(|failure| !failure.find_unpredicted(&model).is_empty())
            })
        });
        assert!(is_caught, "{known} hides {injected}");
    }
}

#[test]
fn distance_is_measured_from_the_predicted_set() {
    // 100.7 codes: 101 is the only permitted result, and truncation gives 100.
    let mut job = build_job(Format::R8Unorm, "ONE,ZERO,ADD", [0.0; 4], &[[100.7 / 255.0; 4]]);
    job.draws[0].state.targets[0].enable = false;
    let model = parse_model("truncate");
    assert_eq!(list_predicted_codes(&model, &job, Profile::D3d12), [100]);
    assert_eq!(measure_distance(&model, &job, Profile::D3d12, 90), Some(10));
    assert_eq!(list_predicted_codes(&model, &job, Profile::Exact), [100]);

    let job = build_job(Format::R16Float, "ONE,ONE,ADD", [0.0; 4], &[[1e6; 4]]);
    let model = parse_model("overflow-to-nan");
    assert_eq!(measure_distance(&model, &job, Profile::D3d12, 0x7e00), Some(0));
    let job = build_job(Format::R16Float, "ONE,ONE,ADD", [0.0; 4], &[[0.5; 4]]);
    assert_eq!(measure_distance(&model, &job, Profile::D3d12, 0x7e00), Some(u32::MAX));
}

#[test]
fn unjudged_channel_of_rewritten_job_does_not_match_arbitrary_output() {
    // MIN with a second source is undefined, and the model computes it as any other MIN: the destination's 51.
    let mut job = build_job(Format::R8Unorm, "SRC1_ALPHA,ONE,ADD", [0.2; 4], &[[0.4; 4]]);
    job.draws[0].source1 = vec![[1.0; 4]];
    let model = parse_model("op:ADD=MIN");
    assert_eq!(judge_outputs(&model.rewrite_job(&job), Profile::D3d12.into(), &model.blend(&job)).counts.unjudged, 1);
    assert_eq!(list_predicted_codes(&model, &job, Profile::D3d12), [51]);
}

#[test]
fn discontinuous_store_in_earlier_draw_does_not_match_arbitrary_output() {
    // The first sum is just over 1, so by working precision it wraps to 0 or stays at 255. The second draw adds nothing.
    let job = build_job(Format::R8Unorm, "ONE,ONE,ADD", [0.4; 4], &[[0.603; 4], [0.0; 4]]);
    let predicted = list_predicted_codes(&parse_model("overflow-wraps"), &job, Profile::D3d12);
    assert_eq!(predicted, [0]);
}

#[test]
fn driver_with_only_some_of_the_faults_is_predicted() {
    let job = build_job(Format::R8Unorm, "SRC_ALPHA,ONE,ADD", [0.4; 4], &[[0.2, 0.0, 0.0, 0.5]]);
    let model = parse_model("src_blend:SRC_ALPHA=ONE+dest_blend:ONE=ZERO");
    // Both faults, the first alone and the second alone: 0.2, 0.2 + 0.4 and 0.1.
    assert_eq!(list_predicted_codes(&model, &job, Profile::Exact), [26, 51, 153]);
}

#[test]
fn failure_is_predicted_only_where_fault_is_observable() {
    let rules = Profile::D3d12.into();
    let job = |source| build_job(Format::R32Float, "ONE,ONE,ADD", [0.5; 4], &[[source; 4]]);
    assert!(parse_model("float-clamped").predicts_failure(&job(2.0), rules));
    assert!(!parse_model("float-clamped").predicts_failure(&job(0.5), rules));
    assert!(parse_model("float-refused").predicts_failure(&job(0.5), rules));
}

/// Prints the figures of docs/diagnosis.md.
#[test]
#[ignore = "takes a minute"]
fn predicted_sets_stay_small() {
    let faults = iter_faults().filter(|fault| fault.category != Category::Generated).collect_vec();
    let counts: Vec<usize> = faults.into_par_iter().flat_map_iter(count_codes_in_wrong_channels).collect();
    let mean = counts.iter().sum::<usize>() as f64 / counts.len() as f64;
    println!("{} channels: mean {mean:.2} codes, at most {:?}", counts.len(), counts.iter().max());
    assert!(mean < 4.0);
}

/// For one wrong channel of some jobs that `fault` fails on targets of 8 bits a channel, the number of wrong
/// codes that its model predicts.
fn count_codes_in_wrong_channels(fault: &'static ModelEntry) -> Vec<usize> {
    let model = Model::default().with(fault);
    let failures = iter_failures(fault).filter_map(|Failure { job, rules, outputs, wrong }| {
        let WrongChannel { target, pixel, channel, .. } = wrong[wrong.len() / 2];
        let format = job.targets[target].format;
        (format.channels()[channel]?.encoding.bit_count() == 8).then(|| {
            // One copy of the pixel for each code.
            let job = job.select_pixels(&[pixel; 256]);
            let mut outputs = job
                .iter_formats()
                .zip(&outputs)
                .map(|(format, bytes)| format.copy_pixels(bytes, &[pixel; 256]))
                .collect_vec();
            for code in 0..256 {
                let mut codes = format.read_codes(&outputs[target], code);
                codes[channel] = code as u32;
                format.write_codes(&mut outputs[target], code, codes);
            }
            let mut wrong = judge_outputs(&job, rules, &outputs).wrong_channels;
            wrong.retain(|wrong_channel| (wrong_channel.target, wrong_channel.channel) == (target, channel));
            wrong.len() - model.find_unpredicted_channels(&job, rules, &outputs, &wrong).len()
        })
    });
    failures.take(10).collect()
}
