//! Fitting text into cells.

use iortop_profile::Name;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// A name as inert text. Terminals disagree on the width of what joins or restyles emoji, and one
/// such character would shift the rest of its line, so those are escaped as well.
pub fn show(name: &[u8]) -> String {
    Name::escape(name, |c| {
        matches!(c, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' | '\u{20e3}')
            || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{1f3fb}'..='\u{1f3ff}' | '\u{e0000}'..)
    })
}

/// The `most` innermost frames of a stack, as `read ← load ← main`.
pub fn stack(frames: &[Name], most: usize) -> String {
    frames.iter().rev().take(most).map(|frame| show(frame)).collect::<Vec<_>>().join(" ← ")
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(str::width).sum() }
}

/// How many bytes of `graphemes` fit in `cells`.
fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, cells: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= cells
    };
    graphemes.take_while(fits).map(str::len).sum()
}

fn head(text: &str, cells: usize) -> &str {
    &text[..fitting(text.graphemes(true), cells)]
}

pub fn tail(text: &str, cells: usize) -> &str {
    &text[text.len() - fitting(text.graphemes(true).rev(), cells)..]
}

pub fn cut_end(text: &str, cells: usize) -> String {
    match cells {
        _ if width(text) <= cells => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", head(text, cells - 1)),
    }
}

/// Shortens a path in the middle. The file's own name says most, so it goes last.
pub fn cut_middle(text: &str, cells: usize) -> String {
    if width(text) <= cells || cells < 2 {
        return cut_end(text, cells);
    }
    let room = cells - 1;
    let name = text.rfind('/').map_or(usize::MAX, |at| width(&text[at..]));
    let end = tail(text, (room * 2 / 3).max(if name <= room { name } else { 0 }));
    format!("{}…{end}", head(text, room - width(end)))
}

/// Shortens a command line. Its arguments say more than the directory of its program.
pub fn cut_command(text: &str, cells: usize) -> String {
    let program = text.split(' ').next().filter(|_| width(text) > cells).unwrap_or("");
    cut_end(&text[program.rfind('/').map_or(0, |slash| slash + 1)..], cells)
}

/// Breaks text into lines of at most `cells`, at spaces where it can.
pub fn wrap(text: &str, cells: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    for mut rest in text.lines() {
        loop {
            let fits = head(rest, cells);
            if fits.len() == rest.len() || fits.is_empty() {
                lines.push(fits);
                break;
            }
            let space = fits.rfind(' ').filter(|at| *at > fits.len() / 2);
            let end = space.filter(|_| !rest[fits.len()..].starts_with(' ')).unwrap_or(fits.len());
            lines.push(&rest[..end]);
            rest = rest[end..].strip_prefix(' ').unwrap_or(&rest[end..]);
        }
    }
    lines
}

/// A bar that fills `share` of `cells`, to an eighth of a cell.
pub fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * cells as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// One cell of a sparkline. Only nothing at all is blank.
pub fn spark(value: f64, peak: f64) -> &'static str {
    if value <= 0.0 {
        return " ";
    }
    ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][((value / peak * 8.0).ceil() as usize).clamp(1, 8) - 1]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_shortened_path_keeps_its_file_name() {
        assert_eq!(cut_middle("/var/lib/pg/wal/0000000100A7", 16), "/v…/0000000100A7");
        assert_eq!(cut_middle("/var/lib/pg/base/16384/2619", 16), "/var/…16384/2619");
    }

    #[test]
    fn lines_break_at_spaces_and_inside_long_words() {
        assert_eq!(wrap("sync less often", 9), ["sync less", "often"]);
        assert_eq!(wrap("/a/long/path", 5), ["/a/lo", "ng/pa", "th"]);
    }

    proptest! {
        #[test]
        fn fitted_text_is_never_too_wide(name in "[a/ 漢é\u{301}🙂\u{200d}\u{1b}]{0,30}", cells in 0_usize..24) {
            let text = show(name.as_bytes());
            prop_assert!(width(&cut_end(&text, cells)) <= cells);
            prop_assert!(width(&cut_middle(&text, cells)) <= cells);
            prop_assert!(wrap(&text, cells).iter().all(|line| width(line) <= cells));
        }
    }
}
