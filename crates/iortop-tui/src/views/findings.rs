//! Findings: what is wasteful or wrong, the dearest first, and what to try.
//!
//! ```text
//!  sync-per-write  cost 21s  sqlite3  /srv/db/orders.db
//!    4,100 syncs of 4.1K each …
//!    try: put many writes in one transaction
//! ```

use iortop_profile::Value;
use iortop_profile::findings::Finding;

use crate::body::Opening;
use crate::engine::Inquiry;
use crate::sheet::{Content, Link, Sheet};
use crate::text;
use crate::theme::{BOLD, PLAIN};
use crate::view::View;

/// The first few, and how many more there are.
fn some_of(all: impl ExactSizeIterator<Item = String>, few: usize) -> String {
    let more = all.len().saturating_sub(few);
    let listed = all.take(few).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

pub fn build(inquiry: &Inquiry, findings: &[Finding]) -> Sheet {
    let (palette, width) = (inquiry.job.palette, inquiry.width().min(120));
    let mut sheet = Sheet::default();
    for finding in findings.iter().take(inquiry.job.question.top.unwrap_or(usize::MAX)) {
        let cost = finding.cost.map(|cost| format!("  cost {cost}")).unwrap_or_default();
        let mut words = vec![
            (finding.id.name().to_owned(), palette.warning().patch(BOLD)),
            (cost, BOLD),
            (format!("  {}  ", text::show(&finding.comm)), PLAIN),
        ];
        let taken: usize = words.iter().map(|(word, _)| text::width(word)).sum();
        words.push((
            text::cut_middle(&text::show(&finding.path), inquiry.width().saturating_sub(taken + 2)),
            PLAIN,
        ));
        let key = vec![
            finding.id.name().into(),
            Value::Text(finding.comm.clone()),
            Value::Text(finding.path.clone()),
        ];
        let opening = Opening::Rows(View::Files, finding.filter.clone());
        sheet.link(Content::Words(words), Link { key, terms: finding.filter.clone(), opening });

        sheet.paragraph(("  ", PLAIN), &finding.message, PLAIN, width);
        let paths =
            finding.paths.iter().filter(|_| finding.paths.len() > 1).map(|path| text::show(path));
        let evidence = [
            ("  files: ", some_of(paths.collect::<Vec<_>>().into_iter(), 3)),
            ("  pids: ", some_of(finding.pids.iter().map(ToString::to_string), 8)),
            (
                "  code: ",
                finding
                    .stack
                    .iter()
                    .rev()
                    .take(8)
                    .map(|frame| text::show(frame))
                    .collect::<Vec<_>>()
                    .join(" ← "),
            ),
        ];
        for (lead, text) in evidence {
            sheet.paragraph((lead, palette.faint()), &text, PLAIN, width);
        }
        sheet.paragraph(("  try: ", palette.good().patch(BOLD)), &finding.advice, PLAIN, width);
        sheet.gap();
    }
    sheet
}
