//! Small jobs that distinguish a runner which crashes on every job from one which crashes on some states.

use blendcheck_oracle::{BlendState, Draw, Equation, Format, Job, Target};

use crate::Capabilities;

/// The minimum number of jobs. Formats are repeated to reach it.
const MIN_JOB_COUNT: usize = 8;
/// The number of blend states to try per job before falling back to blending off.
const CANDIDATE_STATE_COUNT: usize = 32;

/// Builds a job per declared format, varying the API, factors and operation. Jobs on `failed_format` come last.
pub(super) fn build_health_check_jobs(capabilities: &Capabilities, failed_format: Format) -> Vec<Job> {
    let mut formats = capabilities.formats.clone();
    formats.sort_by_key(|&format| format == failed_format);
    let repeated_formats = formats.iter().cycle().take(formats.len().max(MIN_JOB_COUNT));
    repeated_formats
        .enumerate()
        .filter_map(|(index, &format)| find_supported_job(capabilities, format, index))
        .collect()
}

fn find_supported_job(capabilities: &Capabilities, format: Format, first_variant: usize) -> Option<Job> {
    let variants = first_variant..first_variant + CANDIDATE_STATE_COUNT;
    let blended_states = variants.filter_map(|variant| build_blended_state(capabilities, variant));
    let unblended_states = capabilities.apis.iter().map(|&api| BlendState::new(api));
    blended_states.chain(unblended_states).map(|state| build_single_pixel_job(state, format)).find(|job| {
        job.check_shape().is_ok() && job.check_states().is_ok() && capabilities.find_missing_capability(job).is_none()
    })
}

/// Builds a state from the item at index `variant` of each declared list. Returns `None` if a list is empty.
fn build_blended_state(capabilities: &Capabilities, variant: usize) -> Option<BlendState> {
    let (color, alpha) = match &capabilities.equations {
        Some(equations) => get_wrapping(equations, variant)?,
        None => {
            let equation = Equation::new(
                get_wrapping(&capabilities.src_factors, variant)?,
                get_wrapping(&capabilities.dest_factors, variant)?,
                get_wrapping(&capabilities.ops, variant)?,
            );
            (equation, equation)
        }
    };
    Some(BlendState::blending(get_wrapping(&capabilities.apis, variant)?, color, alpha))
}

fn build_single_pixel_job(state: BlendState, format: Format) -> Job {
    let target = Target { format, bytes: vec![0; format.bytes_per_pixel()] };
    Job { width: 1, height: 1, targets: vec![target], draws: vec![Draw::new(state, vec![[1.0; 4]])] }
}

fn get_wrapping<T: Copy>(items: &[T], index: usize) -> Option<T> {
    items.get(index.checked_rem(items.len())?).copied()
}
