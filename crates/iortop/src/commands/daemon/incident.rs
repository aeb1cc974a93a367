//! What is saved and said of a stall.

use std::sync::Arc;

use iortop_formats::snapshot::{SavedView, write_snapshot};
use iortop_profile::error::Result;
use iortop_profile::model::{Call, Field, Profile};
use iortop_profile::query::{Filter, Query};
use iortop_profile::words::{date_and_time, known};
use iortop_profile::{Cancel, Nanos, Span, Value, build};
use jiff::tz::TimeZone;

use crate::history::IncidentName;

#[derive(Debug)]
pub struct Incident {
    pub name: IncidentName,
    pub trigger: Filter,
    /// The slowest that has matched. Its latency is its age while it has not returned.
    pub call: Call,
    /// From the start of the first call that matched to the end of the last.
    pub stall: Span,
    /// The single calls up to the first that matched.
    pub calls: Vec<Call>,
}

impl Incident {
    /// Who waited for what. It judges the stall alone, which the quiet minute before would thin out.
    pub fn verdict(&self, profile: &Profile) -> Result<String> {
        let Self { call, stall, trigger, name, .. } = self;
        let comm = call.actor.comm.clone().map(Value::Text);
        let filter = comm.map(|comm| Filter::exactly(Field::Comm, &comm)).unwrap_or_default();
        let span = Some(Span { end: stall.end.max(stall.start + Nanos(1)), ..*stall });
        let diagnosis = profile.diagnosis(&build!(Query { filter, span }), &Cancel::default())?;

        let (comm, pid) = (known(call.actor.comm.as_ref()), call.actor.process.map(|it| it.pid));
        let mut text = format!(
            "incident at {} ({trigger}): {} of {} by {comm} {} took {}",
            date_and_time(name.at, &TimeZone::system()),
            call.syscall,
            call.path,
            known(pid),
            known(call.latency),
        );
        text.extend(call.errno.map(|errno| format!(" and failed with {errno}")));
        text.extend(call.why().map(|why| format!(" ({why})")));
        text.extend(diagnosis.verdict.filter(|it| it.is_waiting).map(|it| format!("; {it}")));
        Ok(text)
    }

    /// The snapshot of `profile`. The segment of the trigger gains the single calls, and `verdict` as a note.
    pub fn encode(&self, profile: &Profile, verdict: &str) -> Result<Arc<Vec<u8>>> {
        let mut segments = profile.segments().to_vec();
        let at = segments.partition_point(|segment| segment.span().start <= self.name.at);
        for (index, segment) in segments.iter_mut().enumerate().skip(at.saturating_sub(1)) {
            let calls = if index < at.max(1) { &self.calls[..] } else { &[] };
            *segment = Arc::new(segment.annotated(verdict.into(), calls));
        }
        let mut bytes = Vec::new();
        write_snapshot(&mut bytes, &segments.into_iter().collect(), &SavedView::new())?;
        Ok(bytes.into())
    }
}
