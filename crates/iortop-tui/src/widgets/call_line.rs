//! A single call as a line of a list.

use iortop_profile::model::{Call, Cause, Field};
use iortop_profile::{Nanos, Op, Value, words};
use jiff::tz::TimeZone;
use ratatui::style::Style;

use super::group_topic;
use crate::draw::{BOLD, Canvas, PLAIN, text};
use crate::view::Topic;

/// What Enter on a call opens: its file in its process.
pub fn topic(call: &Call) -> Topic {
    let pid = call.actor.process.map_or(Value::Unknown, |it| Value::Number(it.pid.0.into()));
    Topic {
        title: format!("{} › {}", text::show(&call.path), caller(call)),
        call: Some(Box::new(call.clone())),
        ..group_topic(&[Field::Path, Field::Pid], &[Value::Text(call.path.clone()), pid])
    }
}

fn caller(call: &Call) -> String {
    let comm = words::known(call.actor.comm.as_deref().map(text::show));
    call.actor.process.map_or(comm.clone(), |process| format!("{comm} {}", process.pid))
}

/// The cells of each column but the last, and whether it is aligned right.
fn places(width: usize, has_causes: bool) -> [(usize, bool); 6] {
    let wide = width >= 110;
    let [began, process, syscall] = if wide { [13, 23, 16] } else { [8, 14, 10] };
    let least = if has_causes { 79 } else { 70 };
    [
        (if width < least { 0 } else { began }, false),
        (7, true),
        (process, false),
        (syscall, false),
        (7, true),
        (if has_causes { 8 } else { 0 }, false),
    ]
}

fn draw_cells(canvas: &mut Canvas, has_causes: bool, texts: [&str; 7], styles: [Style; 7]) {
    let mut x = 1;
    for (at, (cells, to_right)) in places(canvas.width(), has_causes).into_iter().enumerate() {
        let text = text::cut_end(texts[at], cells);
        canvas.put(if to_right { x + cells - text::width(&text) } else { x }, 0, &text, styles[at]);
        x += cells + usize::from(cells > 0) + usize::from(to_right);
    }
    canvas.put(x, 0, &text::cut_middle(texts[6], canvas.width().saturating_sub(x + 1)), styles[6]);
}

pub fn draw_heading(canvas: &mut Canvas, has_causes: bool) {
    draw_cells(
        canvas,
        has_causes,
        ["BEGAN", "LATENCY", "PROCESS", "SYSCALL", "RESULT", "WHY", "PATH"],
        [BOLD; 7],
    );
}

/// The errno, the bytes moved, or what it returned.
pub fn result(call: &Call) -> String {
    match (call.errno, call.ret) {
        (Some(errno), _) => errno.to_string(),
        (None, None) if call.is_sleep() => "-".to_owned(),
        (None, None) => "waiting".to_owned(),
        _ if matches!(call.op, Op::Read | Op::Write | Op::Copy) => {
            call.read.max(call.write).to_string()
        }
        // An address says nothing.
        (None, Some(_)) if call.op == Op::Map => "ok".to_owned(),
        (None, Some(returned)) => returned.to_string(),
    }
}

pub fn draw(
    canvas: &mut Canvas,
    call: &Call,
    age: Option<Nanos>,
    has_causes: bool,
    zone: &TimeZone,
) {
    let palette = canvas.palette;
    let format = if canvas.width() >= 110 { "%T%.3f" } else { "%T" };
    let began = words::zoned(call.began, zone).strftime(format).to_string();
    let latency = words::known(age.or(call.latency));
    let urgency = if age.is_some() { palette.bad() } else { PLAIN };
    let outcome = match call.errno {
        Some(errno) if errno.is_routine(&call.syscall) => palette.faint(),
        Some(_) => palette.bad(),
        None => urgency,
    };
    let path = text::show(&call.path) + if call.deleted { " (deleted)" } else { "" };
    let (caller, syscall, result) = (caller(call), text::show(&call.syscall), result(call));
    let why_style = if call.cause == Some(Cause::Cpu) { palette.faint() } else { urgency };
    let styles = [palette.faint(), urgency, PLAIN, PLAIN, outcome, why_style, PLAIN];
    draw_cells(
        canvas,
        has_causes,
        [&began, &latency, &caller, &syscall, &result, &words::known(call.cause), &path],
        styles,
    );
}
