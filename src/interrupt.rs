//! The process-wide request to stop.

use std::sync::atomic::{AtomicBool, Ordering};

use blendcheck_runners::kill_children;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Stops every pass in this process and kills their child processes. Finished states are kept.
pub fn interrupt() {
    IS_INTERRUPTED.store(true, Ordering::SeqCst);
    kill_children();
}

pub(crate) fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::SeqCst)
}
