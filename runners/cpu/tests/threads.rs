//! Which blends use rayon's global thread pool. The test blocks that pool, so it needs its own process.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use blendcheck_cpu::{Blender, Source, Surface};
use blendcheck_oracle::{Api, BlendState, Format};

const LARGE_SIDE: usize = 1024;
const LONG_TIMEOUT: Duration = Duration::from_secs(60);
const SHORT_TIMEOUT: Duration = Duration::from_millis(300);

/// Copies ones into a square surface on a new thread, which then sends whether every pixel was written.
fn spawn_blend(blender: Blender, side: usize) -> Receiver<bool> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (source, mut dest) = (vec![1; side * side], vec![0; side * side]);
        let mut surface = Surface::new(Format::R8Unorm, side, side, side, &mut dest).unwrap();
        blender.blend(&mut surface, Source::stored(&source, side), None).unwrap();
        sender.send(dest == source).unwrap();
    });
    receiver
}

#[test]
fn only_large_surfaces_use_the_thread_pool() {
    let barrier = Arc::new(Barrier::new(rayon::current_num_threads() + 1));
    let worker_barrier = barrier.clone();
    rayon::spawn_broadcast(move |_| {
        worker_barrier.wait();
        worker_barrier.wait();
    });
    // Every pool thread is blocked from this wait until the next.
    barrier.wait();

    let blender = Blender::new(BlendState::new(Api::D3d12));
    assert_eq!(spawn_blend(blender, 64).recv_timeout(LONG_TIMEOUT), Ok(true));
    assert_eq!(spawn_blend(blender.single_threaded(), LARGE_SIDE).recv_timeout(LONG_TIMEOUT), Ok(true));
    let parallel_blend = spawn_blend(blender, LARGE_SIDE);
    assert_eq!(parallel_blend.recv_timeout(SHORT_TIMEOUT), Err(RecvTimeoutError::Timeout));

    barrier.wait();
    assert_eq!(parallel_blend.recv_timeout(LONG_TIMEOUT), Ok(true));
}
