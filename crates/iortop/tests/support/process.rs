//! A child process that a test talks to, and that cannot hang it or outlive it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

/// Long enough for a loaded or emulated machine: it only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(600);

/// A running child with its three streams piped. It is killed when dropped.
#[derive(Debug)]
pub struct Process {
    child: Child,
    stdout: Lines,
    stderr: Lines,
}

/// How a child ended, and all that it wrote.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let stdout = Lines::of(child.stdout.take().unwrap());
        let stderr = Lines::of(child.stderr.take().unwrap());
        Self { child, stdout, stderr }
    }

    /// Starts a workload, and returns when it first pauses.
    pub fn paused(command: &mut Command) -> Self {
        let mut process = Self::spawn(command);
        process.await_pause();
        process
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The next line of its standard output.
    pub fn line(&mut self) -> String {
        let line = self.stdout.next();
        line.unwrap_or_else(|| panic!("its output ended early:\n{}", self.stderr.all()))
    }

    /// Waits for a workload's next pause.
    pub fn await_pause(&mut self) {
        while self.line() != "ready" {}
    }

    /// Lets a paused workload go on.
    pub fn resume(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// Waits for a line with this text on its standard error.
    pub fn await_stderr(&mut self, text: &str) {
        self.stderr_line(text);
    }

    /// The next line with this text on its standard error.
    pub fn stderr_line(&mut self, text: &str) -> String {
        while let Some(line) = self.stderr.next() {
            if line.contains(text) {
                return line;
            }
        }
        panic!("it never said {text:?}:\n{}", self.stderr.all());
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes its standard input, which ends every pause, and waits for it.
    pub fn finish(mut self) -> Finished {
        drop(self.child.stdin.take());
        let (stdout, stderr) = (self.stdout.all(), self.stderr.all());
        let status = wait_until("the child exits", || self.child.try_wait().unwrap());
        Finished { status, stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}\n{}", self.status, self.stderr);
        self
    }
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let Finished { status, stdout, stderr } = Process::spawn(command).finish();
    assert!(status.success(), "{command:?}: {status}\n{stderr}");
    stdout
}

/// Polls until there is a value. `what` completes "gave up waiting until …".
#[track_caller]
pub fn wait_until<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(
            (began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_secs(1)),
        );
    }
}

/// A stream, drained by a thread so that the child never blocks on it.
#[derive(Debug)]
struct Lines {
    incoming: Receiver<Vec<u8>>,
    seen: String,
}

impl Lines {
    fn of(stream: impl Read + Send + 'static) -> Self {
        let (sender, incoming) = mpsc::channel();
        thread::spawn(move || {
            let mut stream = BufReader::with_capacity(1 << 16, stream);
            loop {
                let mut line = Vec::new();
                let ended = stream.read_until(b'\n', &mut line).unwrap_or(0) == 0;
                if ended || sender.send(line).is_err() {
                    break;
                }
            }
        });
        Self { incoming, seen: String::new() }
    }

    fn next(&mut self) -> Option<String> {
        match self.incoming.recv_timeout(PATIENCE) {
            Ok(bytes) => {
                let line = String::from_utf8_lossy(&bytes);
                self.seen.push_str(&line);
                Some(line.trim_end_matches('\n').to_owned())
            }
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("the child fell silent after:\n{}", self.seen),
        }
    }

    fn all(&mut self) -> String {
        while self.next().is_some() {}
        std::mem::take(&mut self.seen)
    }
}

/// The words of some output, with one space between them wherever its lines were broken.
pub fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
