//! The thread that owns the window and the devices.
//!
//! Direct3D 9 requires a device to be created and released on its window's thread, but a runner may move between
//! threads.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use blendcheck_d3d::{NativeBackend, Submission, Window, uses_default_constant};
use blendcheck_oracle::{Api, Job};
use blendcheck_runners::Answer;

use crate::adapter::Adapter;
use crate::device::Device;

/// The maximum delay before an idle window dispatches a message. Broadcasts from other programs block until then.
const MESSAGE_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Worker {
    jobs: Option<Sender<Vec<Job>>>,
    answers: Receiver<Result<Vec<Answer>>>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// Spawns the thread, and waits until it has created a device on the adapter at `index`.
    pub(crate) fn spawn(index: usize) -> Result<Self> {
        let ((jobs, requests), (replies, answers)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            if let Err(error) = run_worker_loop(index, &requests, &replies) {
                let _ = replies.send(Err(error));
            }
        });
        let worker = Self { jobs: Some(jobs), answers, thread: Some(thread) };
        worker.receive_answers().map(|_| worker)
    }

    fn receive_answers(&self) -> Result<Vec<Answer>> {
        self.answers.recv().context("the Direct3D 9 thread has exited")?
    }
}

impl NativeBackend for Worker {
    fn submit_jobs(&mut self, jobs: &[&Job]) -> Result<Vec<Answer>> {
        // If the thread has exited, `receive_answers` reports it.
        let _ = self.jobs.as_ref().map(|sender| sender.send(jobs.iter().copied().cloned().collect()));
        self.receive_answers()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        drop(self.jobs.take());
        self.thread.take().map(JoinHandle::join);
    }
}

/// Sends an empty reply once the first device exists, and then one reply per request.
fn run_worker_loop(index: usize, requests: &Receiver<Vec<Job>>, replies: &Sender<Result<Vec<Answer>>>) -> Result<()> {
    let (window, adapter) = (Window::new()?, Adapter::from_index(index)?);
    // At most one device per API. A device that fails is dropped, and recreated when it is next needed.
    let mut devices = vec![Device::new(&adapter, Api::D3d9, &window)?];
    let mut submit = |jobs: Vec<Job>| {
        let api = jobs[0].api();
        if uses_default_constant(&jobs[0]) {
            devices.retain(|device| device.api != api || !device.has_set_constant);
        }
        let mut device = match devices.iter().position(|device| device.api == api) {
            Some(index) => devices.swap_remove(index),
            None => Device::new(&adapter, api, &window)?,
        };
        device.run_submission(&Submission::new(&jobs)).inspect(|_| devices.push(device))
    };
    replies.send(Ok(Vec::new()))?;
    loop {
        window.dispatch_messages();
        match requests.recv_timeout(MESSAGE_INTERVAL) {
            Ok(jobs) => replies.send(submit(jobs))?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
