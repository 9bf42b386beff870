//! Tests of output deltas, and of the pictures that the HTML report restores from them.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blendcheck_oracle::{Format, Job, Profile, StateId, Target, hash_outputs, reference};
use blendcheck_reports::{
    JobFactory, JobLookup, OutputDelta, Pass, Record, Results, Scope, Status, compare_results, write_comparison_html,
    write_html_with_jobs,
};
use serde_json::{Value, json};

use crate::fixtures::{build_pass, build_record, build_results, build_wrong_sample, write_to_string};
use crate::html::{extract_between, read_index};

/// Returns the same job for every state.
struct FixedJobLookup(Job);

impl JobLookup for FixedJobLookup {
    fn find_jobs(&self, _: &Scope, _: &Pass, names: &HashSet<&StateId>) -> HashMap<StateId, JobFactory> {
        let mut factories = HashMap::<_, JobFactory>::new();
        for &name in names {
            let job = self.0.clone();
            factories.insert(name.clone(), Box::new(move || job.clone()));
        }
        factories
    }
}

fn build_job(side: u32) -> Job {
    build_wrong_sample(&build_record(0, "over", Status::Wrong), side).job
}

/// The reference output of `job`, with the top bit of `pixel`'s first byte inverted in the last target.
fn build_wrong_outputs(job: &Job, pixel: usize) -> Vec<Vec<u8>> {
    let mut outputs = reference(job, Profile::D3d12);
    outputs[job.targets.len() - 1][4 * pixel] ^= 0x80;
    outputs
}

/// A run of one state whose `outputs` are stored as a delta of `pixels`.
fn build_run(job: &Job, outputs: &[Vec<u8>], pixels: Option<Vec<u32>>) -> Results {
    let expected = reference(job, Profile::D3d12);
    let mut record = build_record(0, "over", if outputs == expected { Status::Exact } else { Status::Wrong });
    record.name.targets = job.targets.len() as u8;
    let pixel_count = (job.count_output_samples() * job.targets.len()) as u32;
    let pass = build_pass("gpu", [Record { pixels: pixel_count, hash: hash_outputs(job, outputs), ..record }]);
    build_results([Pass { output_deltas: vec![OutputDelta::new(0, job, &expected, outputs, pixels)], ..pass }])
}

fn render_page(results: &Results, job: &Job) -> String {
    write_to_string(|out| write_html_with_jobs(results, &FixedJobLookup(job.clone()), out))
}

/// Decodes the JSON of the first state in the page's last chunk, which is its most complete picture.
fn read_state_pictures(page: &str) -> Option<Value> {
    let (_, chunk) = page.rsplit_once("data-pictures=")?;
    let compressed = BASE64_STANDARD.decode(extract_between(chunk, ">", "<")).unwrap();
    let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&compressed).unwrap();
    let entries: Value = serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next()?).unwrap();
    Some(entries[0][1].clone())
}

#[test]
fn restores_outputs_from_whole_and_partial_delta() {
    let job = build_job(4);
    let (expected, outputs) = (reference(&job, Profile::D3d12), build_wrong_outputs(&job, 5));
    let restore = |pixels| OutputDelta::new(0, &job, &expected, &outputs, pixels).restore_outputs(&job, &expected);

    assert_eq!(restore(None).unwrap(), outputs);
    assert_eq!(restore(Some(vec![2, 5])).unwrap(), outputs);
    assert_eq!(restore(Some(vec![2])).unwrap(), expected);
}

#[test]
fn rejects_corrupt_delta() {
    let job = build_job(4);
    let expected = reference(&job, Profile::D3d12);
    let valid = OutputDelta::new(0, &job, &expected, &build_wrong_outputs(&job, 5), Some(vec![5]));
    let corrupt_deltas = [
        OutputDelta { pixels: Some(vec![16]), ..valid.clone() },
        OutputDelta { pixels: Some(vec![]), ..valid.clone() },
        OutputDelta { pixels: None, ..valid.clone() },
        OutputDelta { data: vec![0xff; 3], ..valid.clone() },
        OutputDelta { reference_hash: 1, ..valid.clone() },
    ];
    for delta in corrupt_deltas {
        assert_eq!(delta.restore_outputs(&job, &expected), None, "{delta:?}");
    }
}

#[test]
fn omits_picture_if_regenerated_job_differs() {
    let job = build_job(8);
    let results = build_run(&job, &build_wrong_outputs(&job, 5), None);
    let mut other_job = job.clone();
    other_job.draws[0].sources[0].reverse();

    assert!(read_state_pictures(&render_page(&results, &job)).is_some());
    assert!(read_state_pictures(&render_page(&results, &other_job)).is_none());
}

#[test]
fn traces_only_stored_pixels_of_partial_delta() {
    let job = build_job(8);
    let page = render_page(&build_run(&job, &build_wrong_outputs(&job, 37), Some(vec![37])), &job);
    let picture = &read_state_pictures(&page).unwrap()["pictures"][0];

    assert_eq!(picture["tracedPixels"], json!([37]));
    assert_eq!(picture["targets"][0]["finalResult"]["map"], Value::Null);
}

#[test]
fn attributes_failure_to_wrong_target() {
    let mut job = build_job(4);
    job.targets.push(Target { format: Format::B8G8R8A8Unorm, ..job.targets[0].clone() });
    job.draws[0].sources = vec![job.draws[0].sources[0].clone(); 2];
    let page = render_page(&build_run(&job, &build_wrong_outputs(&job, 5), None), &job);
    let format_table = extract_between(&page, r#"<table class="formats">"#, "</table>");

    assert_eq!(read_index(&page)["layers"][0]["attributions"]["0"]["format"], "B8G8R8A8_UNORM");
    assert!(format_table.contains("B8G8R8A8_UNORM") && !format_table.contains("R8G8B8A8_UNORM"));
}

#[test]
fn locates_changed_sample_on_large_multisampled_surface() {
    let mut job = build_job(4);
    job.targets[0].bytes = job.targets[0].bytes.repeat(2);
    (job.draws[0].state.sample_count, job.draws[0].options.surface_size) = (2, Some([301, 200]));
    let sample_index = (200 + 150) * 301 + 299;
    let [before, after] = [reference(&job, Profile::D3d12), build_wrong_outputs(&job, sample_index)]
        .map(|outputs| build_run(&job, &outputs, None));
    let comparison = compare_results(&before, &after).unwrap();
    let page = write_to_string(|out| write_comparison_html(&comparison, &before, &after, &FixedJobLookup(job), out));
    let state = read_state_pictures(&page).unwrap();
    let picture = &state["pictures"][1];

    assert_eq!([&picture["width"], &picture["height"], &picture["sampleCount"]], [301, 200, 2]);
    assert_eq!(state["changes"][0]["tracedPixels"], json!([[sample_index]]));
    assert_eq!(picture["targets"][0]["finalResult"]["map"]["wrongCount"], 1);
}
