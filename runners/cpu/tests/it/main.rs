//! The kernel against the oracle's reference result, at every SIMD level that the machine has.

mod conversions;
#[path = "../../../tests/it/extended_jobs.rs"]
mod extended_jobs;
mod inputs;
mod output_merger;
mod states;
mod surfaces;

use blendcheck_cpu::{Blender, CpuRunner, SimdLevel, Source, Surface};
use blendcheck_oracle::{Job, Profile, reference};
use blendcheck_runners::{Answer, Runner};

/// Asserts that `actual` equals `expected` bit for bit, including padding. Any written NaN matches any other.
fn assert_pixels_equal(job: &Job, target: usize, expected: &[u8], actual: &[u8], context: &str) {
    if expected == actual {
        return;
    }
    let format = job.targets[target].format;
    for pixel in 0..job.count_output_samples() {
        let (expected_pixel, actual_pixel) =
            (format.copy_pixels(expected, &[pixel]), format.copy_pixels(actual, &[pixel]));
        let written = |index| job.draws.iter().any(|draw| draw.state.entry(target).write_mask.writes(index));
        let mut allowed = expected_pixel.clone();
        for (_, channel) in format.iter_stored_channels().filter(|&(index, _)| written(index)) {
            if channel.encoding.is_nan(channel.read_code(&expected_pixel))
                && channel.encoding.is_nan(channel.read_code(&actual_pixel))
            {
                channel.write_code(&mut allowed, channel.read_code(&actual_pixel));
            }
        }
        assert!(
            actual_pixel == allowed,
            "{context}: target {target} is {actual_pixel:02x?}, not {expected_pixel:02x?}, in {:?}",
            job.select_pixels(&[pixel])
        );
    }
}

/// Checks the runner on `job`, and returns the reference result.
fn check_runner(job: &Job) -> Vec<Vec<u8>> {
    let expected = reference(job, Profile::Exact);
    for level in SimdLevel::available() {
        let answers = CpuRunner::with_level(level).run(std::slice::from_ref(job));
        let [Answer::Done(output)] = &answers[..] else { panic!("{answers:?}") };
        assert_eq!(job.check_outputs(output.targets.iter()), Ok(()));
        for (target, actual) in output.targets.iter().enumerate() {
            assert_pixels_equal(job, target, &expected[target], actual, &level.to_string());
        }
    }
    expected
}

/// Checks the single draw of `job` with the `stored` sources in the target's format, and with their decoded f32 values.
fn check_stored_sources(mut job: Job, stored: [&[u8]; 2]) {
    inputs::set_sources(&mut job, stored);
    let expected = check_runner(&job);
    let (format, draw) = (job.targets[0].format, &job.draws[0]);
    let pitch = job.width as usize * format.bytes_per_pixel();
    for level in SimdLevel::available() {
        let mut actual = job.targets[0].bytes.clone();
        let mut surface = Surface::new(format, job.width as usize, job.height as usize, pitch, &mut actual).unwrap();
        let [source, source1] = stored.map(|bytes| Source::stored(bytes, pitch));
        let blender = Blender::new(draw.state).constant(draw.constant).level(level);
        blender.blend(&mut surface, source, Some(source1)).unwrap();
        assert_pixels_equal(&job, 0, &expected[0], &actual, &format!("{level}, stored sources"));
    }
}
