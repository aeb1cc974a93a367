//! Whether this kernel preempts a program on a BTF tracepoint, and so skips it for other tasks.

use crate::machine::btf::KernelTypes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Preemption {
    Never,
    /// Wherever the tracepoint is not under a spinlock.
    Ordinary,
    /// Under spinlocks too.
    Realtime,
}

impl Preemption {
    pub fn of_this_kernel(types: &KernelTypes) -> Self {
        // Tracepoints ran with preemption off until SRCU's fast readers came to guard them, in 7.0.
        let has_fast_readers = types.offset("srcu_struct.srcu_ctrp").is_some();
        if !has_fast_readers || !types.has_name("tracepoint_srcu_srcu_data") {
            return Self::Never;
        }
        Self::of_model(&rustix::system::uname().version().to_string_lossy(), kernel_log)
    }

    /// A dynamic kernel logs its mode at boot and at each change. Its command line does not tell,
    /// because it ignores the modes that it lacks. Where the log has no answer, it may preempt.
    fn of_model(version: &str, log: impl FnOnce() -> String) -> Self {
        match version.split(' ').find(|word| word.starts_with("PREEMPT")) {
            None => Self::Never,
            Some("PREEMPT_RT") => Self::Realtime,
            Some("PREEMPT_DYNAMIC") => {
                let log = log();
                let mode =
                    log.rsplit_once("Dynamic Preempt: ").and_then(|(_, rest)| rest.lines().next());
                if matches!(mode, Some("none" | "voluntary")) {
                    Self::Never
                } else {
                    Self::Ordinary
                }
            }
            Some(_) => Self::Ordinary,
        }
    }
}

/// Empty without the right to read it.
fn kernel_log() -> String {
    const READ_ALL: i32 = 3;
    const SIZE_BUFFER: i32 = 10;
    // SAFETY: this command takes no buffer.
    let size = unsafe { libc::klogctl(SIZE_BUFFER, std::ptr::null_mut(), 0) };
    // Each line gains its level and time.
    let mut log = vec![0; 2 * size.clamp(0, 1 << 24) as usize];
    // SAFETY: the size is that of `log`.
    let len = unsafe { libc::klogctl(READ_ALL, log.as_mut_ptr().cast(), log.len() as i32) };
    String::from_utf8_lossy(&log[..len.max(0) as usize]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::Preemption::{self, Never, Ordinary, Realtime};

    #[test]
    fn a_kernel_preempts_unless_it_says_otherwise() {
        let dynamic = "#1 SMP PREEMPT_DYNAMIC Debian 7.3.1-1";
        for (version, log, expected) in [
            ("#1 SMP Tue Jan 1", "", Never),
            ("#1 SMP PREEMPT Tue Jan 1", "", Ordinary),
            ("#1 SMP PREEMPT_RT Debian", "Dynamic Preempt: full\n", Realtime),
            (dynamic, "", Ordinary),
            (dynamic, "<6>[0.1] Dynamic Preempt: lazy\n<6>[0.2] more\n", Ordinary),
            (dynamic, "<6>[0.1] Dynamic Preempt: voluntary\n<6>[0.2] more\n", Never),
            (dynamic, "Dynamic Preempt: none\nDynamic Preempt: full\n", Ordinary),
            (dynamic, "Dynamic Preempt: unsupported mode: none\n", Ordinary),
        ] {
            assert_eq!(Preemption::of_model(version, || log.into()), expected, "{version}: {log}");
        }
    }
}
