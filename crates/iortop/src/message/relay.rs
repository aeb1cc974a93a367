//! Standard error, for the commands that must not hang on it: a terminal that nobody reads, or a
//! file on a frozen filesystem, takes no message.

use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use iortop_capture::worker::in_worker_process;
use rustix::fs::FileType;

const PATIENCE: Duration = Duration::from_secs(2);
/// Of each [`Kind`], more than this are dropped while none can be written.
const BACKLOG: usize = 256;

/// They are counted apart, so that the log cannot take the room of an error.
#[derive(Clone, Copy)]
enum Kind {
    Message,
    Log,
}

/// How many texts of each [`Kind`] are not yet written.
type Waiting = [usize; 2];

static QUEUE: OnceLock<Sender<(Kind, String)>> = OnceLock::new();
static WAITING: Mutex<Waiting> = Mutex::new([0; 2]);
static WRITTEN: Condvar = Condvar::new();

fn waiting() -> MutexGuard<'static, Waiting> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From here on a thread does the writing.
pub fn start() {
    QUEUE.get_or_init(|| {
        let (queue, texts) = mpsc::channel::<(Kind, String)>();
        let mode =
            rustix::fs::fstat(io::stderr()).map(|stat| FileType::from_raw_mode(stat.st_mode));
        thread::spawn(move || {
            for (kind, text) in texts {
                match mode {
                    Ok(FileType::RegularFile) => in_worker_process(|| write(&text)),
                    _ => write(&text),
                }
                waiting()[kind as usize] -= 1;
                WRITTEN.notify_all();
            }
        });
        queue
    });
}

/// A terminal that has hung up is no reason to lose a recording, so failure is ignored.
fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Returns how many of its kind were waiting before it, or `None` if it was dropped.
fn enqueue(kind: Kind, text: String) -> Option<usize> {
    let count = &mut waiting()[kind as usize];
    let before = Some(*count).filter(|&before| before < BACKLOG)?;
    QUEUE.get()?.send((kind, text)).ok()?;
    *count += 1;
    Some(before)
}

/// Waits briefly for the message to be written, unless an earlier one is still stuck.
pub fn send(message: String) {
    if QUEUE.get().is_none() {
        write(&message);
    } else if enqueue(Kind::Message, message) == Some(0) {
        flush();
    }
}

/// Never waits. Returns whether there was room for the lines.
pub(super) fn send_log(lines: String) -> bool {
    enqueue(Kind::Log, lines).is_some()
}

/// Waits briefly, and tells whether everything has been written.
pub fn flush() -> bool {
    let waited = WRITTEN.wait_timeout_while(waiting(), PATIENCE, |waiting| *waiting != [0; 2]);
    waited.is_ok_and(|(_, wait)| !wait.timed_out())
}
