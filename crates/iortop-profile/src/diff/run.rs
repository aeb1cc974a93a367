//! What a diff asks of each of its two profiles.

use super::Side;
use super::doubt::{self, StandIn, StandIns};
use crate::findings::Finding;
use crate::model::{Field, Metric, Profile, Totals};
use crate::query::{Filter, Query, Table};
use crate::{Bytes, Cancel, Cancelled, Detail, Value};

pub(super) struct Run<'a> {
    pub profile: &'a Profile,
    pub side: Side,
    pub table: Table,
    /// For each field of the table.
    pub stand_ins: Vec<Vec<StandIn>>,
    /// How much any figure can be off, since the filter or the span needs detail that is gone.
    pub slack: u64,
    pub findings: Vec<Finding>,
    /// The calls that findings cannot judge, as their file or process was folded, by comm.
    unjudged: Table,
    /// The writes that will reach a disk, and those that have.
    stored: Totals,
}

impl<'a> Run<'a> {
    pub fn new(
        profile: &'a Profile,
        query: &Query,
        metric: Metric,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let findings = profile.findings(query, cancel)?;
        let mut table = profile.table(query, cancel)?;
        let stand_ins = (0..query.by.len())
            .map(|at| doubt::stand_ins((profile, query), (&mut table, at), metric, cancel))
            .collect::<Result<_, _>>()?;
        let overview = profile.overview(query.span);
        let callers = profile.processes(query, cancel)?.into_iter().filter(|it| it.has_rows);
        let side = Side {
            elapsed: overview.elapsed,
            totals: table.totals().clone(),
            lost: overview.lost,
            detail: overview.detail,
            is_waits_only: overview.is_waits_only(),
            cpu: callers.filter_map(|process| process.cpu).reduce(|sum, more| sum + more),
        };

        let by_comm = Query { by: vec![Field::Comm], filter: Filter::default(), span: query.span };
        let mut rows = StandIns::default();
        let unjudged = profile.table_where(&by_comm, cancel, |segment, row| {
            rows.lost(Field::Path, segment, row) || rows.lost(Field::Pid, segment, row)
        })?;
        let all = Query { by: Vec::new(), ..query.clone() };
        let stored = profile.table_where(&all, cancel, |segment, row| {
            let mount = segment.field_values(segment.shape(row)).mount;
            let is_memory = mount.is_some_and(|it| matches!(&*it.fstype, b"tmpfs" | b"ramfs"));
            !is_memory && segment.figures.sums(row.figures).disk_write.is_some()
        })?;
        let (slack, stored) =
            (doubt::slack(profile, query, metric, cancel)?, stored.totals().clone());
        Ok(Self { profile, side, table, stand_ins, slack, findings, unjudged, stored })
    }

    /// Whether enough calls of the finding's command were folded to raise it or to hide it.
    pub fn cannot_judge(&self, finding: &Finding) -> bool {
        let comms = [Value::Text(finding.comm.clone()), Value::Unknown];
        let groups = comms.into_iter().filter_map(|comm| self.unjudged.find(&[comm]));
        let calls = groups.map(|at| self.unjudged.totals_of(at).figures.count.max(1));
        // The findings' own thresholds are far coarser than a hundredth.
        calls.fold(0, u64::saturating_add) > finding.calls / 100
    }

    /// What is to be said if most of what it wrote never showed up as written to disk.
    pub fn dirty_note(&self) -> Option<String> {
        let (written, sent) = (self.stored.figures.write?, self.stored.figures.disk_write?);
        let left = Bytes(written.0.saturating_sub(sent.0));
        (left.0 >= 1 << 20 && left.0 > written.0 / 4).then(|| {
            format!(
                "{left} of the {written} written had not reached the disk when the recording ended. \
                 It was still dirty in the page cache, or was overwritten or deleted first; to \
                 compare what is written to disk, end both runs with `sync`"
            )
        })
    }

    pub fn slack_note(&self, metric: Metric) -> Option<String> {
        let by = match metric.is_additive() {
            true => format!(" by up to {} in {}", metric.unit().format(self.slack), metric.label()),
            false => String::new(),
        };
        let cause = if self.side.detail == Detail::Whole { "lost" } else { "folded" };
        (self.slack > 0).then(|| {
            format!(
                "the filter or the time asks for detail that was {cause}, so totals can be off{by}"
            )
        })
    }
}
