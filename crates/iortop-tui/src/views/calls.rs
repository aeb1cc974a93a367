//! Calls: those still in flight, the slowest and the latest.
//!
//! ```text
//!  BEGAN         LATENCY  PROCESS        SYSCALL   RESULT  PATH
//!  IN FLIGHT 1 ───────────────────────────────────────────────────────────
//!  14:02:03.117      12s  tar 4102       read     waiting  /mnt/nfs/big.iso
//! ```

use iortop_profile::model::{Call, Field};
use iortop_profile::{Cancelled, Nanos, Op, Value};
use jiff::tz::TimeZone;
use ratatui::style::Style;

use crate::body::{Opening, Subject};
use crate::canvas::Canvas;
use crate::clock::time_of_day;
use crate::engine::Inquiry;
use crate::row::subject;
use crate::sheet::{Content, Link, Sheet};
use crate::text;
use crate::theme::{BOLD, PLAIN};
use crate::view::CallLists;

pub fn build(inquiry: &Inquiry, lists: CallLists) -> Result<Sheet, Cancelled> {
    let kept = inquiry.profile.calls(&inquiry.query(&[]), inquiry.cancel)?;
    let mut sheet = Sheet::default();
    if kept.in_flight.is_empty() && kept.slowest.is_empty() && kept.latest.is_empty() {
        return Ok(sheet);
    }
    sheet.push(Content::CallHeading);
    add_in_flight(
        &mut sheet,
        inquiry,
        kept.in_flight.iter().map(|blocked| (&blocked.call, blocked.age)),
    );
    let taken = 3 + kept.in_flight.len() + usize::from(!kept.in_flight.is_empty());
    let room = inquiry.height().saturating_sub(taken).max(6);
    let (slowest, latest) = match lists {
        CallLists::Both => (room / 2, room - (room / 2).min(kept.slowest.len())),
        CallLists::Slowest => (usize::MAX, 0),
        CallLists::Latest => (0, usize::MAX),
    };
    let top = inquiry.job.question.top.unwrap_or(usize::MAX);
    add_list(
        &mut sheet,
        "SLOWEST",
        BOLD,
        kept.slowest.iter().map(|call| (call, None)),
        slowest.min(top),
    );
    add_list(
        &mut sheet,
        "LATEST",
        BOLD,
        kept.latest.iter().rev().map(|call| (call, None)),
        latest.min(top),
    );
    Ok(sheet)
}

pub fn add_in_flight<'a>(
    sheet: &mut Sheet,
    inquiry: &Inquiry,
    calls: impl ExactSizeIterator<Item = (&'a Call, Nanos)>,
) {
    add_list(
        sheet,
        "IN FLIGHT",
        inquiry.job.palette.bad(),
        calls.map(|(call, age)| (call, Some(age))),
        usize::MAX,
    );
}

/// Adds the first `most` calls under a title.
pub fn add_list<'a>(
    sheet: &mut Sheet,
    title: &str,
    style: Style,
    calls: impl ExactSizeIterator<Item = (&'a Call, Option<Nanos>)>,
    most: usize,
) {
    match (calls.len(), most) {
        (0, _) | (_, 0) => return,
        (all, _) if all > most => {
            sheet.push(Content::Title(format!("{title} {most} of {all} kept"), style))
        }
        (all, _) => sheet.push(Content::Title(format!("{title} {all}"), style)),
    }
    for (call, age) in calls.take(most) {
        let pid = call
            .actor
            .process
            .map_or(Value::Unknown, |process| Value::Number(process.pid.0.into()));
        let tid = Value::Number(call.actor.tid.map_or(0, |tid| tid.0.into()));
        let about = subject(&[Field::Path, Field::Pid], &[Value::Text(call.path.clone()), pid]);
        let about = Subject {
            title: format!("{} › {}", text::show(&call.path), caller(call)),
            call: Some(Box::new(call.clone())),
            ..about
        };
        let link = Link {
            key: vec![title.into(), Value::Number(call.began.0), tid],
            terms: about.terms.clone(),
            opening: Opening::Details(about),
        };
        sheet.link(Content::Call(Box::new(call.clone()), age), link);
    }
}

fn caller(call: &Call) -> String {
    let comm = call.actor.comm.as_ref().map_or("-".to_owned(), |comm| text::show(comm));
    call.actor.process.map_or(comm.clone(), |process| format!("{comm} {}", process.pid))
}

/// The cells of each column but the last, and whether it is set to the right.
fn places(width: usize) -> [(usize, bool); 5] {
    let wide = width >= 110;
    let [began, process, syscall] = if wide { [13, 23, 16] } else { [8, 14, 10] };
    [
        (if width < 70 { 0 } else { began }, false),
        (7, true),
        (process, false),
        (syscall, false),
        (7, true),
    ]
}

fn draw_cells(canvas: &mut Canvas, cells: [(&str, Style); 6]) {
    let mut x = 1;
    for ((cells, to_right), (text, style)) in
        places(canvas.width()).into_iter().zip(cells).filter(|((cells, _), _)| *cells > 0)
    {
        let text = text::cut_end(text, cells);
        canvas.put(if to_right { x + cells - text::width(&text) } else { x }, 0, &text, style);
        x += cells + 1 + usize::from(to_right);
    }
    let (path, style) = cells[5];
    canvas.put(x, 0, &text::cut_middle(path, canvas.width().saturating_sub(x + 1)), style);
}

pub fn draw_heading(canvas: &mut Canvas) {
    draw_cells(
        canvas,
        ["BEGAN", "LATENCY", "PROCESS", "SYSCALL", "RESULT", "PATH"].map(|heading| (heading, BOLD)),
    );
}

/// The errno, the bytes moved, or what it returned.
pub fn result(call: &Call) -> String {
    match (call.errno, call.ret) {
        (Some(errno), _) => errno.to_string(),
        (None, None) => "waiting".to_owned(),
        _ if matches!(call.op, Op::Read | Op::Write | Op::Copy) => {
            call.read.max(call.write).to_string()
        }
        // An address says nothing.
        (None, Some(_)) if call.op == Op::Map => "ok".to_owned(),
        (None, Some(returned)) => returned.to_string(),
    }
}

pub fn draw(canvas: &mut Canvas, call: &Call, age: Option<Nanos>, zone: &TimeZone) {
    let palette = canvas.palette;
    let began = time_of_day(call.began, zone, if canvas.width() >= 110 { "%T%.3f" } else { "%T" });
    let latency = age.or(call.latency).map_or("-".to_owned(), |latency| latency.to_string());
    let urgency = if age.is_some() { palette.bad() } else { PLAIN };
    let outcome = match call.errno {
        Some(errno) if errno.is_routine(&call.syscall) => palette.faint(),
        Some(_) => palette.bad(),
        None => urgency,
    };
    let path = text::show(&call.path) + if call.deleted { " (deleted)" } else { "" };
    let (caller, syscall, result) = (caller(call), text::show(&call.syscall), result(call));
    draw_cells(
        canvas,
        [
            (&began, palette.faint()),
            (&latency, urgency),
            (&caller, PLAIN),
            (&syscall, PLAIN),
            (&result, outcome),
            (&path, PLAIN),
        ],
    );
}
