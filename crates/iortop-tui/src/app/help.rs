//! The help, made from the key table.

use super::keymap::KEYMAP;
use crate::action::Binding;
use crate::draw::{BOLD, Canvas, PLAIN, text};

const COLUMN_WIDTH: usize = 38;

const TIME: Entry =
    ("TIME", "spent in calls, over all threads, and its share of the filtered total");

/// What several views show. The figures of a single view stand between [`TIME`] and these.
const SHARED_FIGURES: [Entry; 8] = [
    ("WHY", "the cause that took most of the time; Enter lists them all"),
    ("CACHED", "share of the bytes read that did not come from the disk"),
    ("SIZE SEQ", "bytes per read or write; share of them that were sequential"),
    ("ERR MISS", "failed calls; routine answers such as ENOENT are a MISS"),
    ("GAP", "time from a thread's previous call to this one"),
    ("TREND", "time in calls, from the start of the window, or over its last 8 s"),
    ("-", "unknown: the source did not record it"),
    ("≥ ~", "at least; about: the disk bytes of some of its files are unknown"),
];

/// A term and its meaning. A heading has no meaning.
type Entry<'a> = (&'a str, &'a str);

fn keys() -> Vec<Vec<Entry<'static>>> {
    let section = |(title, bindings): &'static (&str, Vec<Binding>)| {
        let entries = bindings.iter().map(|binding| (&*binding.label, binding.help));
        [(*title, "")].into_iter().chain(entries).chain([("", "")]).collect()
    };
    KEYMAP.iter().map(section).collect()
}

/// `glossary` has the figures of single views, and `about` the notes on the capture.
pub fn draw(canvas: &mut Canvas, scroll: &mut usize, glossary: &[Entry], about: &[String]) {
    let columns = if canvas.width() >= 2 * COLUMN_WIDTH + 4 { 2 } else { 1 };
    let width = (2 * COLUMN_WIDTH + 10).min(canvas.width());
    let sections = keys();
    let half = sections.iter().map(Vec::len).sum::<usize>() / columns;
    let mut placed: Vec<(usize, usize, Entry)> = Vec::new();
    let (mut x, mut y, mut end) = (1, 0, 0);
    for section in sections {
        if x == 1 && columns == 2 && y + section.len() / 2 > half {
            (x, y) = (width / 2, 0);
        }
        placed.extend(section.iter().enumerate().map(|(offset, entry)| (x, y + offset, *entry)));
        y += section.len();
        end = end.max(y);
    }
    let mut rest = vec![("Figures", "")];
    let figures = [&[TIME], glossary, &SHARED_FIGURES, &[("", ""), ("This capture", "")]].concat();
    for (term, meaning) in figures.into_iter().chain(about.iter().map(|note| ("", &**note))) {
        let lines = text::wrap(meaning, width.saturating_sub(14));
        rest.push((term, lines.first().copied().unwrap_or("")));
        rest.extend(lines.into_iter().skip(1).map(|line| ("", line)));
    }
    placed.extend(rest.iter().enumerate().map(|(offset, entry)| (1, end + offset, *entry)));
    end += rest.len();

    let height = (end + 2).min(canvas.height());
    let hidden = (end + 2) - height;
    *scroll = hidden.min(*scroll);
    let title =
        if *scroll < hidden { "Help: ↓ for more, Esc closes" } else { "Help: Esc closes" };
    let (left, top) = ((canvas.width() - width) / 2, (canvas.height() - height) / 2);
    let mut inside = canvas.boxed(left, top, width, height, title);
    for (x, y, (term, meaning)) in placed {
        if let Some(y) = y.checked_sub(*scroll) {
            inside.put(x, y, term, if meaning.is_empty() { BOLD } else { inside.palette.key() });
            inside.put(x + 10, y, meaning, PLAIN);
        }
    }
}
