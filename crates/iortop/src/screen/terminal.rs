//! Takes the terminal over, and gives it back as it was on every way out.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, panic, process, ptr};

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

/// Sends a frame in one write, so that it does not tear. It drops errors, as ratatui would print
/// them to the same dead terminal and panic; the input thread reports a hang-up.
#[derive(Default)]
struct Frames(Vec<u8>);

impl Write for Frames {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.0.is_empty() {
            send(&[FRAME_BEGINS, &mem::take(&mut self.0), FRAME_ENDS].concat());
        }
        Ok(())
    }
}

fn send(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    let _ = out.write_all(bytes).and_then(|()| out.flush());
}

fn take() -> io::Result<ratatui::Terminal<CrosstermBackend<Frames>>> {
    let screen = ratatui::Terminal::new(CrosstermBackend::new(Frames::default()))?;
    crossterm::terminal::enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    send(ENTER);
    Ok(screen)
}

fn give_back() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        send(LEAVE);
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
            let _no_more_frames = io::stdout().lock();
            give_back();
            report(panic);
            process::exit(101);
        }));
        take().map(Self)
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
