//! The flame graph as a picture that can be zoomed and searched, drawn by `inferno`.

use std::io::{self, Write};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Direction, Options, TextTruncateDirection};
use iortop_profile::model::Metric;
use iortop_profile::{Name, Unit};

use super::colour::{self, Rgb};
use super::{Line, sum_up};

/// `inferno` drops a frame that is narrower than the whole divided by this, so it is not given one.
pub const NARROWEST: u64 = 10_000;
/// `inferno` holds the whole picture at once. Where that would take more than this, frames must be
/// wider to be drawn.
const MOST_MEMORY: usize = 16 << 20;
/// What a frame takes of that, besides its text.
const FRAME_MEMORY: usize = 160;

pub fn label(name: &[u8]) -> String {
    Name::escape(name, |c| c == ';')
}

pub struct Picture {
    pub title: String,
    pub remarks: Vec<String>,
    pub metric: Metric,
}

impl Picture {
    /// `frames` has the depth and own weight of each, and `look` gives its label and colour.
    pub fn draw(
        mut self,
        out: &mut dyn Write,
        frames: &[(usize, u64)],
        look: impl Fn(usize) -> (String, Rgb),
    ) -> io::Result<()> {
        let mut parts = NARROWEST;
        let (lines, mut palette) = loop {
            match inferno_input(wide_enough(frames, parts), &look) {
                Some(input) => break input,
                None => parts /= 2,
            }
        };
        if parts < NARROWEST {
            let share = 100.0 / parts.max(1) as f64;
            self.remarks.push(format!("frames under {share:.2} % are left to the frame above"));
        }
        let subtitle = self.remarks.join(" · ");
        if lines.is_empty() {
            return empty(out, &self.title, &subtitle);
        }
        let mut options = Options::default();
        options.title = self.title;
        options.subtitle = Some(subtitle).filter(|subtitle| !subtitle.is_empty());
        options.name_type = String::new();
        options.count_name = match self.metric.unit() {
            Unit::Calls => self.metric.caption().into(),
            Unit::Nanos => "ns".into(),
            Unit::Bytes => "bytes".into(),
        };
        options.direction = Direction::Inverted;
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
        options.frame_height = 18;
        options.palette_map = Some(&mut palette);
        // Sorting lines as text would put `a.txt;…` between `a` and `a;…`, and split `a` in two. A
        // flame chart keeps the order that it is given, back to front.
        options.flame_chart = true;
        flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), &mut *out)?;
        writeln!(out)
    }
}

/// The lines and colours that `inferno` takes; `None` if they would exceed [`MOST_MEMORY`].
fn inferno_input(
    frames: Vec<(Option<usize>, usize, u64)>,
    look: impl Fn(usize) -> (String, Rgb),
) -> Option<(Vec<String>, PaletteMap)> {
    let mut room = MOST_MEMORY.checked_sub(frames.len() * FRAME_MEMORY)?;
    let mut palette = PaletteMap::default();
    let mut paint = |label: &str, [r, g, b]: Rgb| palette.insert(label, Color { r, g, b });
    paint("", colour::ROOT);
    let (mut line, mut lines) = (Line::default(), Vec::new());
    for (index, depth, weight) in frames {
        let (label, colour) = index.map_or((String::new(), colour::ROOT), &look);
        let label = guarded(label);
        paint(&label, colour);
        let stack = line.enter(depth, &label);
        room = room.checked_sub(label.len() + if weight > 0 { stack.len() } else { 0 })?;
        if weight > 0 {
            lines.push([stack, " ", &weight.to_string()].concat());
        }
    }
    Some((lines, palette))
}

/// The index, depth and own weight of the frames that weigh at least the whole divided by `parts`.
/// What the others weigh goes to the frame above them, or to a last, blank one.
fn wide_enough(frames: &[(usize, u64)], parts: u64) -> Vec<(Option<usize>, usize, u64)> {
    // `inferno` adds the weights up unchecked, so they are cut to a sum that fits in 64 bits.
    let mut room = u64::MAX;
    let fit = |&(_, own): &(usize, u64)| {
        let own = own.min(room);
        room -= own;
        own
    };
    let own: Vec<_> = frames.iter().map(fit).collect();
    let least = (u64::MAX - room).checked_div(parts).map(|least| least.max(1));
    let totals = sum_up(frames.iter().map(|&(depth, _)| depth), own.clone());
    let (mut kept, mut above, mut stray) = (Vec::new(), Vec::new(), 0);
    for (index, &(depth, _)) in frames.iter().enumerate() {
        above.truncate(depth);
        if least.is_some_and(|least| totals[index] >= least) {
            above.push(kept.len());
            kept.push((Some(index), depth, own[index]));
        } else if let Some(&parent) = above.last() {
            kept[parent].2 += own[index];
        } else {
            stray += own[index];
        }
    }
    kept.push((None, 0, stray));
    kept
}

/// `inferno` trims a line, skips one that starts with `#`, and takes a number at the end of the last
/// frame for a second weight. A space of no width stops all three without showing.
fn guarded(mut label: String) -> String {
    const GUARD: char = '\u{200b}';
    if label.is_empty() || label.starts_with(|c: char| c == '#' || c.is_whitespace()) {
        label.insert(0, GUARD);
    }
    let before_number = label.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if before_number.ends_with(char::is_whitespace) {
        label.push(GUARD);
    }
    label
}

/// `inferno` fails on an empty graph.
fn empty(out: &mut dyn Write, title: &str, subtitle: &str) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" standalone="no"?>"#)?;
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="110" font-family="monospace" text-anchor="middle">"#
    )?;
    writeln!(out, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    let lines = [(24, 17, title), (48, 12, subtitle), (84, 12, "There is nothing to draw.")];
    for (y, size, text) in lines {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        writeln!(out, r#"<text x="50%" y="{y}" font-size="{size}">{text}</text>"#)?;
    }
    writeln!(out, "</svg>")
}
