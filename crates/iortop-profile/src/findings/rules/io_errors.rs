//! `io-errors`: calls that fail because storage is full, broken or read-only.

use crate::Errno;
use crate::findings::activity::{ProcessActivity, RowKind};
use crate::findings::rule::{Evidence, Rule};
use crate::findings::suspicion::{Suspicion, Variant};
use crate::words::counted;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| Ok(io_errors(judge.process)),
    message: |it @ Evidence { files, figures, .. }| {
        let (errno, times) = (errno(it), counted(figures.count, "time"));
        format!("got {errno} ({}) {times} on {files}", errno.description().unwrap_or_default())
    },
    advice: |it| match errno(it) {
        Errno::NOSPC => "Free space or inodes on that filesystem (df -h, df -i).",
        Errno::DQUOT => "Free some of the user's quota or raise it (quota -s).",
        Errno::MFILE => {
            "Look in /proc/PID/fd for descriptors that are never closed; if none are, raise ulimit -n."
        }
        Errno::ROFS => {
            "Write somewhere else; if the filesystem should be writable, see in dmesg why it is not."
        }
        _ => "Check dmesg and the health of the device or server behind that mount.",
    },
    calls: |it| format!("errno={}", errno(it)),
};

fn errno(evidence: &Evidence) -> Errno {
    if let Variant::Errno(errno) = evidence.variant { errno } else { Errno::IO }
}

fn io_errors(process: &ProcessActivity) -> Vec<Suspicion> {
    let floors = [
        (Errno::NOSPC, 1),
        (Errno::DQUOT, 1),
        (Errno::IO, 1),
        (Errno::MFILE, 1),
        (Errno::ROFS, 100),
    ];
    let suspicions = floors.into_iter().filter_map(|(errno, floor)| {
        let mut suspicion = Suspicion::new(process).of(Variant::Errno(errno));
        let is = |it: RowKind| it.key.errno == Some(errno) && it.fails();
        for file in process.failing_files().filter(|file| file.any(is)) {
            suspicion.blame(file, &file.sum(is), is);
        }
        (suspicion.figures.count >= floor).then_some(suspicion)
    });
    suspicions.collect()
}
