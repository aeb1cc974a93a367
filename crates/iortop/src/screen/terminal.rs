//! Takes the terminal over, and gives it back as it was on every way out.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{mem, panic, process, ptr, thread};

use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

/// The alternate screen, cleared; clicks and the wheel, but not motion, which would wake an idle
/// screen; bracketed paste.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[2J\x1b[?1000h\x1b[?1006h\x1b[?2004h";
const LEAVE: &[u8] = b"\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[0m\x1b[?1049l\x1b[?25h";
/// A synchronised update: a terminal that knows them shows nothing of a frame until it has all.
const FRAME_BEGINS: &[u8] = b"\x1b[?2026h";
const FRAME_ENDS: &[u8] = b"\x1b[?2026l";

/// Leaving twice would move the cursor back over whatever was printed in between.
static TAKEN: AtomicBool = AtomicBool::new(false);
static LEAVING: Mutex<()> = Mutex::new(());
/// How long a slow terminal has to take the last frame.
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);

/// Sends a frame in one write, so that it does not tear. It drops errors, as ratatui would print
/// them to the same dead terminal and panic; the input thread reports a hang-up.
#[derive(Default)]
struct Frames(Vec<u8>);

impl Write for Frames {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = with_basic_colours(&String::from_utf8_lossy(&mem::take(&mut self.0)));
        // No frame may follow the leaving, which a panic on another thread can do at any time.
        let _no_leaving = LEAVING.lock();
        if !frame.is_empty() && TAKEN.load(Ordering::SeqCst) {
            send(&[FRAME_BEGINS, frame.as_bytes(), FRAME_ENDS].concat());
        }
        Ok(())
    }
}

/// crossterm writes even the 16 basic colours as numbers of the 256, which is what a terminal with
/// only 16 may not know.
fn with_basic_colours(frame: &str) -> String {
    let mut sequences = frame.split("\x1b[");
    let mut plain = sequences.next().unwrap_or_default().to_owned();
    for sequence in sequences {
        let end =
            sequence.find(|c: char| !c.is_ascii_digit() && c != ';').unwrap_or(sequence.len());
        let numbers: Vec<_> = sequence[..end].split(';').collect();
        let (mut rest, mut basic) = (&numbers[..], Vec::new());
        while let [first, others @ ..] = rest {
            rest = match (*first, others) {
                ("38" | "48", ["5", index, after @ ..]) if sequence[end..].starts_with('m') => {
                    let base = if *first == "38" { 30 } else { 40 };
                    basic.push(match index.parse::<u8>() {
                        Ok(dark @ ..8) => (base + dark).to_string(),
                        Ok(bright @ ..16) => (base + 52 + bright).to_string(),
                        _ => format!("{first};5;{index}"),
                    });
                    after
                }
                _ => {
                    basic.push((*first).to_owned());
                    others
                }
            };
        }
        plain.extend(["\x1b[", &basic.join(";"), &sequence[end..]]);
    }
    plain
}

/// How many sends the terminal has not taken yet.
static UNSENT: Mutex<usize> = Mutex::new(0);
static SENT: Condvar = Condvar::new();

fn unsent() -> MutexGuard<'static, usize> {
    UNSENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread does the writing, which blocks for as long as nobody reads the terminal.
fn send(bytes: &[u8]) {
    static QUEUE: LazyLock<mpsc::Sender<Vec<u8>>> = LazyLock::new(|| {
        let (queue, sends) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || {
            for bytes in sends {
                let mut out = io::stdout().lock();
                let _ = out.write_all(&bytes).and_then(|()| out.flush());
                *unsent() -= 1;
                SENT.notify_all();
            }
        });
        queue
    });
    *unsent() += 1;
    let _ = QUEUE.send(bytes.to_vec());
}

fn take() -> io::Result<ratatui::Terminal<CrosstermBackend<Frames>>> {
    let screen = ratatui::Terminal::new(CrosstermBackend::new(Frames::default()))?;
    crossterm::terminal::enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    send(ENTER);
    Ok(screen)
}

fn give_back() {
    let _no_frames = LEAVING.lock();
    if TAKEN.swap(false, Ordering::SeqCst) {
        send(LEAVE);
        drop(SENT.wait_timeout_while(unsent(), LEAVE_PATIENCE, |unsent| *unsent > 0));
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

/// The terminal, for as long as this lives.
pub struct Terminal(ratatui::Terminal<CrosstermBackend<Frames>>);

impl Terminal {
    /// From here on a panic on any thread restores the terminal and ends the process: a screen whose
    /// worker has died would go on showing old figures.
    pub fn open() -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            process::exit(101);
        }));
        take().map(Self)
    }

    /// Whether it has yet to take the last frame. More frames would only pile up.
    pub fn is_behind(&self) -> bool {
        *unsent() > 0
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.0.draw(render).map(drop)
    }

    /// Makes the next frame whole. A terminal that shrank and grew back before a frame was drawn has
    /// its old size, but has lost cells.
    pub fn resized(&mut self) -> io::Result<()> {
        self.0.resize(self.0.size()?.into())
    }

    /// Starts afresh, for when something else may have written to the terminal or changed its modes.
    pub fn retake(&mut self) -> io::Result<()> {
        give_back();
        self.0 = take()?;
        Ok(())
    }

    /// Stops this job as Ctrl-Z does outside raw mode, and returns when it is continued. Where no
    /// shell could continue it, the kernel discards the signal.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        // SAFETY: all zeros is a valid `sigaction` that means SIG_DFL, and the handler that is put
        // back is the one just taken out. Linux gives a process's signal to its main thread first,
        // which this is, so `kill` returns only after the stop.
        unsafe {
            let (default, mut handler): (libc::sigaction, libc::sigaction) = mem::zeroed();
            libc::sigaction(libc::SIGTSTP, &default, &mut handler);
            libc::kill(0, libc::SIGTSTP);
            libc::sigaction(libc::SIGTSTP, &handler, ptr::null_mut());
        }
        self.retake()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}
