//! A child process whose standard streams are accessed with timeouts.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, Cursor, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::pipes::{spawn_reader, spawn_tail_reader, spawn_writer};
use crate::os::ProcessGroup;

/// The time limit for a child to exit after its input is closed, and for its pipes to drain after it has exited.
const EXIT_GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The interval at which a child that writes no output is checked for exit.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The process group of each running child, by process ID. `None` after [`kill_children`].
static PROCESS_GROUPS: Mutex<Option<BTreeMap<u32, ProcessGroup>>> = Mutex::new(Some(BTreeMap::new()));

/// Kills every runner's child process with its descendants, and prevents restarts. Call it on Ctrl-C.
///
/// Jobs in progress are answered as crashed, so the caller must discard all later answers.
pub fn kill_children() {
    *PROCESS_GROUPS.lock() = None;
}

pub(super) fn is_interrupted() -> bool {
    PROCESS_GROUPS.lock().is_none()
}

/// A running child. [`Read`] reads its standard output, and fails with `TimedOut` after the read timeout.
pub(super) struct Process {
    child: Child,
    input: Option<Sender<Vec<u8>>>,
    recycled_buffers: Receiver<Vec<u8>>,
    output: Receiver<Vec<u8>>,
    pending_answer_count: Arc<AtomicU32>,
    chunk: Cursor<Vec<u8>>,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    stderr_open: Receiver<()>,
    remaining_timeout: Duration,
    /// Whether any output has been read since [`set_read_timeout`](Self::set_read_timeout).
    pub(super) has_read_output: bool,
}

impl Process {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = {
            let mut groups = PROCESS_GROUPS.lock();
            let groups = groups.as_mut().ok_or(io::ErrorKind::Interrupted)?;
            let (group, child) = ProcessGroup::spawn(command)?;
            groups.insert(child.id(), group);
            child
        };
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("stdin, stdout and stderr are piped")
        };
        let (input, recycled_buffers) = spawn_writer(stdin);
        let (output, pending_answer_count) = spawn_reader(stdout);
        let (stderr, stderr_open) = spawn_tail_reader(stderr);
        let (input, chunk) = (Some(input), Cursor::default());
        Ok(Self {
            child,
            input,
            recycled_buffers,
            output,
            pending_answer_count,
            chunk,
            stderr,
            stderr_open,
            remaining_timeout: EXIT_GRACE_PERIOD,
            has_read_output: false,
        })
    }

    /// Returns an empty buffer for [`send`](Self::send). Buffers are reused to avoid page faults.
    pub(super) fn take_buffer(&self) -> Vec<u8> {
        self.recycled_buffers.try_recv().unwrap_or_default()
    }

    /// Sets the number of pending answers, so that the reader thread can read several at a time.
    pub(super) fn set_pending_answer_count(&self, count: usize) {
        self.pending_answer_count.store(count as u32, Ordering::Relaxed);
    }

    /// Queues `bytes` for standard input. A write error is ignored, as it results in a missing answer.
    pub(super) fn send(&self, bytes: Vec<u8>) {
        if let Some(input) = &self.input {
            let _ = input.send(bytes);
        }
    }

    /// Sets the total time limit for all following reads.
    pub(super) fn set_read_timeout(&mut self, timeout: Duration) {
        (self.remaining_timeout, self.has_read_output) = (timeout, false);
    }

    /// Returns true if the child writes output or exits within `timeout`. Consumes no output.
    pub(super) fn wait_for_output(&mut self, timeout: Duration) -> bool {
        self.set_read_timeout(timeout);
        self.fill_buf().is_ok()
    }

    /// Closes standard input, and returns the exit status if the child exits within [`EXIT_GRACE_PERIOD`].
    pub(super) fn close_input_and_wait(&mut self) -> Option<ExitStatus> {
        self.input = None;
        let start = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if start.elapsed() < EXIT_GRACE_PERIOD => {
                    thread::sleep((start.elapsed() / 4).min(POLL_INTERVAL))
                }
                status => return status.ok().flatten(),
            }
        }
    }

    /// Kills the child, and returns the end of its standard error.
    pub(super) fn kill_and_read_stderr(mut self) -> String {
        self.kill();
        let _ = self.stderr_open.recv_timeout(EXIT_GRACE_PERIOD);
        let text = String::from_utf8_lossy(self.stderr.lock().make_contiguous()).into_owned();
        text.trim().replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
    }

    fn kill(&mut self) {
        let group = PROCESS_GROUPS.lock().as_mut().and_then(|groups| groups.remove(&self.child.id()));
        drop(group);
        let _ = self.child.kill();
    }

    /// Returns the next chunk of standard output, which is empty at end of file.
    fn receive_chunk(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let (remaining, start) = (self.remaining_timeout, Instant::now());
            let received = self.output.recv_timeout(remaining.min(POLL_INTERVAL));
            // Count at most one interval, so that time during which this process was suspended is not charged to the
            // child.
            self.remaining_timeout = remaining.saturating_sub(start.elapsed().min(POLL_INTERVAL));
            match received {
                Ok(chunk) => return Ok(chunk),
                Err(RecvTimeoutError::Disconnected) => return Ok(Vec::new()),
                Err(RecvTimeoutError::Timeout) if self.child.try_wait()?.is_some() => {
                    // The child has exited, so a descendant is keeping the pipe open.
                    self.kill();
                    return Ok(self.output.recv_timeout(EXIT_GRACE_PERIOD).unwrap_or_default());
                }
                Err(RecvTimeoutError::Timeout) if remaining.is_zero() => return Err(io::ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

impl BufRead for Process {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() {
            self.chunk = Cursor::new(self.receive_chunk()?);
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.has_read_output |= amount > 0;
        self.chunk.consume(amount);
    }
}

impl Read for Process {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        // The wait is bounded, as a process that is blocked in a kernel driver survives a kill signal.
        self.close_input_and_wait();
    }
}
