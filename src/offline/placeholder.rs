//! Placeholders for the jobs that a file omits because a runner of the first release could not parse them.

use blendcheck_oracle::{Job, Rectangle};
use blendcheck_runners::Capabilities;

/// Reduces `job` to one pixel. The result requires the same capabilities, so `verify` can report the missing one.
pub(super) fn reduce_to_placeholder(mut job: Job) -> Job {
    (job.width, job.height) = (1, 1);
    let sample_count = job.sample_count();
    for target in &mut job.targets {
        target.bytes.truncate(sample_count * target.format.bytes_per_pixel());
    }
    for draw in &mut job.draws {
        draw.sources.iter_mut().chain([&mut draw.source1]).for_each(|source| source.truncate(1));
        let options = &mut draw.options;
        options.shader_coverage.truncate(1);
        options.discards.truncate(1);
        options.scissor = options.scissor.map(|_| Rectangle { x: 0, y: 0, width: 1, height: 1 });
    }
    job
}

/// Returns the part of `capabilities` that a file of basic jobs tests. The result supports no placeholder job.
pub(super) fn restrict_to_basic_jobs(mut capabilities: Capabilities) -> Capabilities {
    capabilities.formats.retain(|format| !format.is_integer());
    capabilities.unblendable_formats.retain(|format| !format.is_integer());
    Capabilities { features: Default::default(), multisample_formats: Vec::new(), ..capabilities }
}
