//! A program in a real pseudo-terminal, and the screen that a terminal would show for it.

#![allow(dead_code, reason = "the tests, the benchmark and the pictures each use their own part")]

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};

/// It only turns a hang into a failure. An emulated guest needs more.
fn patience() -> Duration {
    Duration::from_secs(if std::env::var_os("IORTOP_TEST_GUEST").is_some() { 600 } else { 60 })
}

pub const ENTER: &str = "\r";
pub const ESCAPE: &str = "\x1b";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    ended: bool,
}

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    output: Arc<(Mutex<Output>, Condvar)>,
    first_modes: String,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

/// How much of `bytes` comes before an unfinished synchronised update. A pseudo-terminal hands a
/// frame over in pieces, and a test must not look at half of one.
fn whole_frames(bytes: &[u8]) -> usize {
    let last = |mark: &[u8]| bytes.windows(mark.len()).rposition(|window| window == mark);
    let begin = last(b"\x1b[?2026h");
    begin.filter(|_| begin > last(b"\x1b[?2026l")).unwrap_or(bytes.len())
}

impl Pty {
    pub fn spawn(command: &Command, cols: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap_or("/".as_ref()));
        builder.env("TERM", "xterm-256color");
        builder.env("TZ", "UTC");
        builder.env_remove("NO_COLOR");
        builder.env_remove("COLORTERM");
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => builder.env(name, value),
                None => builder.env_remove(name),
            }
        }
        let pair = native_pty_system().openpty(size(cols, rows)).unwrap();
        let first_modes = format!("{:?}", pair.master.get_termios());
        let child = pair.slave.spawn_command(builder).unwrap();
        let output =
            Output { parser: vt100::Parser::new(rows, cols, 0), bytes: Vec::new(), ended: false };
        let output = Arc::new((Mutex::new(output), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        thread::spawn(move || {
            let (mut chunk, mut unshown) = ([0; 1 << 16], Vec::new());
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                let mut output = shared.0.lock().unwrap();
                unshown.extend(&chunk[..length]);
                let whole = whole_frames(&unshown);
                output.parser.process(unshown.drain(..whole).as_slice());
                output.bytes.extend(&chunk[..length]);
                shared.1.notify_all();
            }
            shared.0.lock().unwrap().ended = true;
            shared.1.notify_all();
        });
        let keys = pair.master.take_writer().unwrap();
        Self { master: pair.master, keys, child, output, first_modes }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// From now on every write to the terminal blocks, as when its reader has stopped.
    pub fn stop_output(&mut self) -> &mut Self {
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let terminal = rustix::fs::open(self.master.tty_name().unwrap(), flags, Mode::empty());
        rustix::termios::tcflow(terminal.unwrap(), rustix::termios::Action::OOff).unwrap();
        self
    }

    /// Clicks on the first place that shows `text`. What is left of it must be one cell a character.
    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.sees(text).lines();
        let (y, line) = screen.iter().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let (x, y) = (line.split(text).next().unwrap().chars().count() + 1, y + 1);
        self.press(&format!("\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m"))
    }

    /// Resizes the terminal, and waits for the program to draw something in answer.
    #[track_caller]
    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        let before = {
            let mut output = self.output.0.lock().unwrap();
            // vt100 cannot take a screen of one line or column.
            output.parser.screen_mut().set_size(rows.max(2), cols.max(2));
            output.bytes.len()
        };
        self.master.resize(size(cols, rows)).unwrap();
        self.wait("it redraws", |output| output.bytes.len() > before)
    }

    #[track_caller]
    fn wait(&mut self, what: &str, holds: impl Fn(&Output) -> bool) -> &mut Self {
        let (output, changed) = &*self.output;
        let (output, _) = changed
            .wait_timeout_while(output.lock().unwrap(), patience(), |o| !holds(o) && !o.ended)
            .unwrap();
        let screen = (!holds(&output)).then(|| output.parser.screen().contents());
        drop(output);
        if let Some(screen) = screen {
            panic!("gave up waiting until {what}:\n{screen}");
        }
        self
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        self.wait(what, |output| holds(output.parser.screen()))
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.sees_line(&[text])
    }

    /// Waits for one line that has all these parts.
    #[track_caller]
    pub fn sees_line(&mut self, parts: &[&str]) -> &mut Self {
        let has_all = |line: String| parts.iter().all(|part| line.contains(part));
        self.until(&format!("a line has {parts:?}"), |screen| screen.rows(0, u16::MAX).any(has_all))
    }

    /// Waits until nothing has been written for this long.
    pub fn settle(&mut self, quiet: Duration) -> &mut Self {
        let (output, changed) = &*self.output;
        while !changed.wait_timeout(output.lock().unwrap(), quiet).unwrap().1.timed_out() {}
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.output.0.lock().unwrap().parser.screen().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.screen().rows(0, u16::MAX).collect()
    }

    /// All that the program has written.
    pub fn bytes(&self) -> Vec<u8> {
        self.output.0.lock().unwrap().bytes.clone()
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        let began = Instant::now();
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                assert_eq!(status.signal(), None, "{}", self.screen().contents());
                return status.exit_code();
            }
            assert!(began.elapsed() < patience(), "it never exited:\n{}", self.screen().contents());
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Asserts that the terminal is as it was before the program started.
    #[track_caller]
    pub fn is_restored(&mut self) -> &mut Self {
        self.until("the terminal is restored", |screen| {
            let mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            !(screen.alternate_screen()
                || screen.hide_cursor()
                || screen.bracketed_paste()
                || mouse)
        });
        assert_eq!(format!("{:?}", self.master.get_termios()), self.first_modes);
        self
    }

    #[track_caller]
    pub fn quit(&mut self) -> &mut Self {
        assert_eq!(self.press("q").exit_code(), 0, "{}", self.screen().contents());
        self.is_restored()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
