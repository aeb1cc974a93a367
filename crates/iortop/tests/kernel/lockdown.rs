//! Kernel lockdown. Only a reboot undoes it, so a guest runs this last.

use crate::refusals::cannot_trace_but_reads;
use crate::support::{isolated, needs};

const LOCKDOWN: &str = "/sys/kernel/security/lockdown";

#[test]
#[ignore = "locks the kernel down: `cargo xtask vm` runs it"]
fn integrity_mode_allows_tracing_and_confidentiality_mode_is_explained() {
    needs!(Guest);
    isolated(|dir| {
        std::fs::write(LOCKDOWN, "integrity").unwrap();
        cannot_trace_but_reads(dir, "lockdown", || {
            std::fs::write(LOCKDOWN, "confidentiality").unwrap();
            Vec::new()
        });
    });
}
