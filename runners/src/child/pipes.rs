//! One thread per pipe of a child. The threads are never joined, as a descendant could keep a pipe open.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

const CHUNK_BYTES: usize = 256 << 10;
/// The maximum number of chunks that are read ahead, which bounds memory use if a child writes without end.
const MAX_QUEUED_CHUNKS: usize = 256;
/// The approximate minimum duration of a job.
const DELAY_PER_PENDING_ANSWER: Duration = Duration::from_micros(40);
const MAX_DELAY: Duration = Duration::from_millis(2);
const MAX_STDERR_BYTES: usize = 2000;

/// Returns a sender of buffers to write to `pipe`, and a receiver of the emptied buffers. Dropping the sender closes
/// the pipe.
pub(super) fn spawn_writer(mut pipe: impl Write + Send + 'static) -> (Sender<Vec<u8>>, Receiver<Vec<u8>>) {
    let ((queue, queued), (recycle_sender, recycled_buffers)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
    thread::spawn(move || {
        queued.into_iter().try_for_each(|mut bytes| {
            pipe.write_all(&bytes).ok()?;
            bytes.clear();
            recycle_sender.send(bytes).ok()
        })
    });
    (queue, recycled_buffers)
}

/// Returns a receiver of the chunks read from `pipe`, and a counter that the caller sets to the number of pending
/// answers.
pub(super) fn spawn_reader(pipe: impl Read + Send + 'static) -> (Receiver<Vec<u8>>, Arc<AtomicU32>) {
    let (pending_answer_count, (chunk_sender, chunks)) =
        (Arc::new(AtomicU32::new(0)), mpsc::sync_channel(MAX_QUEUED_CHUNKS));
    let shared_count = Arc::clone(&pending_answer_count);
    thread::spawn(move || {
        read_chunks(pipe, |bytes| {
            let later_answer_count = shared_count.load(Ordering::Relaxed).saturating_sub(1);
            let is_receiver_alive = chunk_sender.send(bytes.to_vec()).is_ok();
            // Waking two threads per answer costs more than copying it, so sleep while more answers accumulate in the
            // pipe.
            if bytes.len() < CHUNK_BYTES {
                thread::sleep((DELAY_PER_PENDING_ANSWER * later_answer_count).min(MAX_DELAY));
            }
            is_receiver_alive
        });
    });
    (chunks, pending_answer_count)
}

/// Passes each chunk read from `pipe` to `consume_chunk`, until end of file or until it returns false.
fn read_chunks(pipe: impl Read, mut consume_chunk: impl FnMut(&[u8]) -> bool) {
    let mut pipe = BufReader::with_capacity(CHUNK_BYTES, pipe);
    loop {
        let count = match pipe.fill_buf() {
            Ok(bytes) if !bytes.is_empty() && consume_chunk(bytes) => bytes.len(),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            _ => return,
        };
        pipe.consume(count);
    }
}

/// Returns the last [`MAX_STDERR_BYTES`] read from `pipe`, and a channel that disconnects at end of file.
pub(super) fn spawn_tail_reader(pipe: impl Read + Send + 'static) -> (Arc<Mutex<VecDeque<u8>>>, Receiver<()>) {
    let tail = Arc::new(Mutex::new(VecDeque::new()));
    let (shared_tail, (open_sender, closed_receiver)) = (Arc::clone(&tail), mpsc::channel());
    thread::spawn(move || {
        let _open_sender = open_sender;
        read_chunks(pipe, |bytes| {
            let mut tail = shared_tail.lock();
            tail.extend(bytes);
            let excess = tail.len().saturating_sub(MAX_STDERR_BYTES);
            tail.drain(..excess);
            true
        });
    });
    (tail, closed_receiver)
}
