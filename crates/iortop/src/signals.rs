//! The signals that iortop was started to ignore, as by `nohup` or a script's `&`.

use std::sync::OnceLock;
use std::{mem, ptr};

use libc::c_int;

#[derive(Debug)]
pub struct Ignored(Vec<c_int>);

impl Ignored {
    /// The first call must come before any signal gets a handler.
    pub fn at_start() -> &'static Self {
        static IGNORED: OnceLock<Ignored> = OnceLock::new();
        // Rust's runtime ignores SIGPIPE before `main`, whoever started it.
        let standard = (1..32).filter(|&signal| signal != libc::SIGPIPE);
        IGNORED.get_or_init(|| Self(standard.filter(|&signal| is_ignored(signal)).collect()))
    }

    pub fn includes(&self, signal: c_int) -> bool {
        self.0.contains(&signal)
    }

    /// For a forked child: `exec` would turn iortop's handlers into the default, which kills.
    pub fn restore(&self) {
        for &signal in &self.0 {
            // SAFETY: ignoring a signal installs no code.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
