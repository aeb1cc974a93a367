//! Findings: what is wasteful or wrong, the costliest first, and what to try.
//!
//! ```text
//!  sync-per-write  cost 21s  sqlite3  /srv/db/orders.db
//!    4,100 syncs of 4.1K each …
//!    try: put many writes in one transaction
//! ```

use std::sync::Arc;

use iortop_profile::Value;
use iortop_profile::findings::Finding;

use super::files;
use crate::action::{Action, ViewId};
use crate::data::{Cache, Cancellable, Context};
use crate::draw::{BOLD, PLAIN, text};
use crate::view::{Body, Destination, Hint, View};
use crate::widgets::{Line, Sheet};

pub const ID: ViewId = ViewId("Findings");

#[derive(Clone, Debug, PartialEq)]
pub struct Findings;

impl View for Findings {
    fn id(&self) -> ViewId {
        ID
    }

    fn build(&self, context: &Context, cache: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        let diagnosis = cache.diagnosis(context)?;
        let mut sheet = list(context, &diagnosis.findings);
        if diagnosis.findings.is_empty()
            && diagnosis.verdict.as_ref().is_some_and(|it| it.is_waiting)
        {
            let why = "That fits no pattern that iortop has advice for. WHY in the tables gives the cause \
                       for each file and process.";
            sheet.paragraph(("", PLAIN), &diagnosis.without_findings(), BOLD, context.width());
            sheet.paragraph(("", PLAIN), why, PLAIN, context.width());
        }
        Ok(Arc::new(sheet))
    }

    fn hints(&self) -> Vec<Hint> {
        vec![(2, Action::Open, "rows behind it")]
    }

    fn empty_text(&self) -> Option<(String, &'static str)> {
        let why = "Nothing in this window is wasteful or wrong enough to raise one.";
        Some(("No findings.".into(), why))
    }
}

/// The first few, and how many more there are.
fn some_of(all: impl ExactSizeIterator<Item = String>, few: usize) -> String {
    let more = all.len().saturating_sub(few);
    let listed = all.take(few).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

fn list(context: &Context, findings: &[Finding]) -> Sheet {
    let (palette, width) = (context.palette, context.width().min(120));
    let mut sheet = Sheet::default();
    for finding in findings.iter().take(context.top) {
        let cost = finding.cost.map(|cost| format!("  cost {cost}")).unwrap_or_default();
        let mut words = vec![
            (finding.id.name().to_owned(), palette.warning().patch(BOLD)),
            (cost, BOLD),
            (format!("  {}  ", text::show(&finding.comm)), PLAIN),
        ];
        let taken: usize = words.iter().map(|(word, _)| text::width(word)).sum();
        let room = context.width().saturating_sub(taken + 2);
        words.push((text::cut_middle(&text::show(&finding.path), room), PLAIN));
        let id = [finding.id.name().into(), finding.comm.clone(), finding.path.clone()]
            .map(Value::Text)
            .into();
        match finding.filter.parse() {
            Ok(filter) => {
                sheet.link(Line::Text(words), id, Destination::View(files::ID, filter, None))
            }
            Err(_) => sheet.push(Line::Text(words)),
        }

        sheet.paragraph(("  ", PLAIN), &finding.message, PLAIN, width);
        let paths =
            finding.paths.iter().filter(|_| finding.paths.len() > 1).map(|path| text::show(path));
        let evidence = [
            ("  files: ", some_of(paths.collect::<Vec<_>>().into_iter(), 3)),
            ("  pids: ", some_of(finding.pids.iter().map(ToString::to_string), 8)),
            ("  code: ", text::stack(&finding.stack, 8)),
        ];
        for (lead, text) in evidence {
            sheet.paragraph((lead, palette.faint()), &text, PLAIN, width);
        }
        sheet.paragraph(("  try: ", palette.good().patch(BOLD)), &finding.advice, PLAIN, width);
        sheet.gap();
    }
    sheet
}
