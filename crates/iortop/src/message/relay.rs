//! Standard error, for the commands that must not hang on it: a terminal that nobody reads, or a
//! log on a frozen filesystem, takes no message.

use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::fs::FileType;

const PATIENCE: Duration = Duration::from_secs(2);
/// More messages than this are dropped while none can be written.
const BACKLOG: usize = 256;

static QUEUE: OnceLock<SyncSender<String>> = OnceLock::new();
/// How many messages are not yet written.
static WAITING: Mutex<usize> = Mutex::new(0);
static WRITTEN: Condvar = Condvar::new();

/// From here on a thread writes the messages, and their senders wait for it only briefly.
pub fn start() {
    QUEUE.get_or_init(|| {
        let (queue, lines) = mpsc::sync_channel::<String>(BACKLOG);
        let mode =
            rustix::fs::fstat(io::stderr()).map(|stat| FileType::from_raw_mode(stat.st_mode));
        thread::spawn(move || {
            for line in lines {
                match mode {
                    Ok(FileType::RegularFile) => {
                        iortop_capture::worker::in_worker_process(|| write(&line))
                    }
                    _ => write(&line),
                }
                *WAITING.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
                WRITTEN.notify_all();
            }
        });
        queue
    });
}

/// A terminal that has hung up is no reason to lose a recording, so failure is ignored.
fn write(line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
}

pub fn send(line: String) {
    let Some(queue) = QUEUE.get() else { return write(&line) };
    let mut waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
    let was_idle = *waiting == 0;
    *waiting += usize::from(queue.try_send(line).is_ok());
    drop(waiting);
    if was_idle {
        flush();
    }
}

/// Waits briefly, and tells whether every message has been written.
pub fn flush() -> bool {
    let waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
    let waited = WRITTEN.wait_timeout_while(waiting, PATIENCE, |waiting| *waiting > 0);
    waited.is_ok_and(|(waiting, _)| *waiting == 0)
}
