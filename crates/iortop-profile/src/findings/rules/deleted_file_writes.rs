//! `deleted-file-writes`: filling a disk with a file that nobody can open any more.

use crate::findings::activity::{File, ProcessActivity, RowKind};
use crate::findings::rule::{Evidence, Rule, amount};
use crate::findings::suspicion::{Suspicion, is_share};
use crate::model::Profile;
use crate::query::ProcessId;
use crate::store::{Map, Set};
use crate::{Bytes, Cancel, Cancelled, Name, Op, OpenFlags};

pub(super) const RULE: Rule = Rule {
    judge: |judge, cancel| Ok(writes(judge.process, cancel)?.into_iter().collect()),
    message: |Evidence { files, figures, .. }| {
        format!("wrote {} to {files} after deletion", amount(figures.write.unwrap_or_default().0))
    },
    advice: |_| {
        "Have the process reopen its file (often with SIGHUP) or restart it: until then the \
         space stays in use and the data is lost."
    },
    calls: |_| "op=write,copy".into(),
};

fn writes_to(kind: RowKind) -> bool {
    kind.did(Op::Write) || kind.did(Op::Copy)
}

fn writes(process: &ProcessActivity, cancel: &Cancel) -> Result<Option<Suspicion>, Cancelled> {
    let is = |it: RowKind| writes_to(it) && it.key.deleted;
    let written = |figures: crate::model::Figures| figures.write.unwrap_or_default().0;
    let mut suspects = Map::default();
    for file in process.notable_files() {
        let lost = written(file.sum(is));
        if lost >= 1 << 20 && is_share(lost, written(file.sum(writes_to)), 50) && !is_nameless(file)
        {
            suspects.insert(file.path(), (file, History::default()));
        }
    }
    if suspects.is_empty() {
        return Ok(None);
    }
    recall(process.activity.profile, &mut suspects, cancel)?;
    let mut suspicion = Suspicion::new(process);
    for (file, _) in suspects.into_values().filter(|(file, it)| !it.is_scratch(*file)) {
        suspicion.blame(file, &file.sum(is), is);
    }
    Ok((suspicion.figures.write > Some(Bytes(0))).then_some(suspicion))
}

/// A file that was made without a name, or that is read back, is meant to be deleted.
fn is_nameless(file: File) -> bool {
    let reads_back = file.sum(|it| it.key.deleted).read > Some(Bytes(0));
    let is_memory = file.name().starts_with(b"memfd:") || file.name().starts_with(b"[memfd");
    reads_back || is_memory || file.any(|it| it.has(OpenFlags::TMPFILE))
}

/// What happened to a path in the whole profile. The window may be long after it.
#[derive(Default)]
struct History<'a> {
    openers: Set<Option<ProcessId<'a>>>,
    deleters: Set<Option<ProcessId<'a>>>,
    was_written_by_name: bool,
}

impl History<'_> {
    fn is_scratch(&self, file: File) -> bool {
        if self.deleters.is_empty() {
            // It was deleted unseen. A log is opened to be written; a scratch file, to be read too.
            let is_log = |it: RowKind| it.has(OpenFlags::APPEND) || !it.has(OpenFlags::RDWR);
            return !file.any(|it| it.did(Op::Write) && is_log(it));
        }
        !self.was_written_by_name && !self.openers.is_disjoint(&self.deleters)
    }
}

fn recall<'a>(
    profile: &'a Profile,
    suspects: &mut Map<Name, (File, History<'a>)>,
    cancel: &Cancel,
) -> Result<(), Cancelled> {
    let names: Set<_> = suspects.values().map(|(file, _)| file.name()).collect();
    for segment in profile.segments() {
        cancel.check()?;
        let paths = &segment.names.paths;
        for &row in &segment.rows {
            let kind = RowKind::of(segment, row);
            if kind.key.errno.is_none()
                && names.contains(crate::basics::path::name(paths.label(row.path)))
                && let Some((_, history)) = suspects.get_mut(&Name::from(paths.spell(row.path)))
            {
                let caller = ProcessId::of(segment, segment.actor(kind.key));
                history.openers.extend(kind.opens().then_some(caller));
                history.deleters.extend(kind.did(Op::Delete).then_some(caller));
                history.was_written_by_name |= writes_to(kind) && !kind.key.deleted;
            }
        }
    }
    Ok(())
}
