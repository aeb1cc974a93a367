//! The one handler of signals.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use iortop_profile::error::{Failure, Result};
use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ, c_int};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// `sudo`, `timeout` and a closing terminal each deliver one signal twice. So a signal counts as a
/// second one only when it comes this long after the first.
const SECOND_SIGNAL_AFTER: Duration = Duration::from_secs(3);

/// The signals that iortop was started to ignore, as by `nohup` or a script's `&`. Rust's runtime
/// ignores SIGPIPE before `main`, whoever started it.
static IGNORED: LazyLock<Vec<c_int>> =
    LazyLock::new(|| (1..32).filter(|&signal| signal != SIGPIPE && is_ignored(signal)).collect());

static ASKED_TO_STOP: AtomicBool = AtomicBool::new(false);

/// What a signal asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// `from_terminal` is Ctrl-C, which the terminal sends to the whole job.
    Stop {
        number: c_int,
        from_terminal: bool,
    },
    Suspend,
    Continued,
    ChildChanged,
}

/// The first thing that iortop does, whatever the command.
pub fn prepare() -> Result<()> {
    LazyLock::force(&IGNORED);
    // With a handler, passing `ulimit -f` is a failed write like any other, and no sudden death.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

/// From now on, calls `deliver` on a thread of its own for each signal.
///
/// Without a screen, a second signal to stop ends iortop at once, since a slow reader can make the last
/// lines take very long. With one, that would leave the terminal in raw mode, and cost a snapshot.
pub(super) fn listen(has_screen: bool, deliver: impl Fn(Signal) + Send + 'static) -> Result<()> {
    let mut wanted = vec![SIGINT, SIGTERM, SIGCHLD];
    wanted.extend((has_screen || !IGNORED.contains(&SIGHUP)).then_some(SIGHUP));
    wanted.extend([SIGQUIT, SIGTSTP, SIGCONT].into_iter().filter(|_| has_screen));
    let cannot_catch = |error| Failure::from(error).context("cannot catch signals");
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(wanted).map_err(cannot_catch)?;
    let forward = move || {
        let mut first_stop = None;
        for libc::siginfo_t { si_signo: number, si_code, .. } in signals.forever() {
            deliver(match number {
                SIGTSTP => Signal::Suspend,
                SIGCONT => Signal::Continued,
                SIGCHLD => Signal::ChildChanged,
                _ => {
                    ASKED_TO_STOP.store(true, Ordering::Relaxed);
                    let since_first = first_stop.get_or_insert_with(Instant::now).elapsed();
                    if !has_screen && since_first > SECOND_SIGNAL_AFTER {
                        let _ = signal_hook::low_level::emulate_default_handler(number);
                    }
                    let from_terminal = number == SIGINT && si_code == libc::SI_KERNEL;
                    Signal::Stop { number, from_terminal }
                }
            });
        }
    };
    thread::Builder::new().name("iortop-signals".into()).spawn(forward).map_err(cannot_catch)?;
    Ok(())
}

pub(super) fn was_asked_to_stop() -> bool {
    ASKED_TO_STOP.load(Ordering::Relaxed)
}

/// For a forked child, which should ignore what iortop was started to ignore: `exec` would turn
/// iortop's handlers into the default, which kills. It allocates nothing after [`prepare`].
pub(super) fn restore_ignored() {
    for &signal in &*IGNORED {
        // SAFETY: ignoring a signal installs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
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
