//! Fits columns to the width, and draws a table's heading and rows.

use iortop_profile::model::{Cause, InFlight, Metric};
use iortop_profile::words;
use iortop_profile::words::Percent;
use ratatui::style::Style;

use super::TableRow;
use crate::action::Action;
use crate::column::{Column, Scale, Sort};
use crate::draw::{BOLD, Canvas, PLAIN, text};
use crate::view::Annotation;

/// A table's columns after the label, from left to right, each with its rank: on a narrow
/// screen, the highest is dropped first.
pub type Columns = &'static [(Column, u8)];

/// The rank of a column that is shown only while the table is sorted by it.
pub const ON_DEMAND: u8 = u8::MAX;

/// The rank of a column that is empty in every row, and so the first to give way.
pub const EMPTY: u8 = ON_DEMAND - 1;

/// The cells of the bar before the main cause, where there is room.
const WHY_BAR: usize = 8;

/// A share of the time below this is drawn faintly.
const SLIGHT: f64 = 0.005;

/// All that a table's rows have in common.
#[derive(Clone)]
pub struct TableLayout {
    /// The heading of the labels, and the cells that they would like.
    pub heading: String,
    pub label_width: usize,
    pub columns: Vec<(Column, u8)>,
    /// `None` where the user cannot choose.
    pub sort: Option<Sort>,
    pub scale: Scale,
    /// What TIME is a share of.
    pub time: Option<u64>,
}

/// A [`TableLayout`] at one width: where each column starts, and its cells.
pub struct Grid<'a> {
    layout: &'a TableLayout,
    places: Vec<(Column, usize, usize)>,
}

impl TableLayout {
    pub fn fit(&self, width: usize) -> Grid<'_> {
        let (roomy, sorted) = (width >= 110, self.sort.map(|sort| sort.column));
        let cells = |column: Column| match column {
            Column::TIME if roomy => 11,
            Column::TopProcess if roomy => 19,
            Column::Command if !roomy => 10,
            Column::Command | Column::Errnos if roomy => width / 5,
            _ => column.width(self.scale),
        };
        // The arrow stands in the gap after the sort column, and text gets a space before it.
        let gap = |column: Column| 1 + usize::from(roomy || Some(column) == sorted);
        let lead =
            |column: Column| usize::from(!roomy && column.is_text() && column != Column::Why);
        let taken = |columns: &[(Column, u8)]| {
            columns.iter().map(|(c, _)| lead(*c) + cells(*c) + gap(*c)).sum::<usize>()
        };

        let repeats = |column| column == Column::Spent && self.scale.baseline.is_some();
        let mut columns = self.columns.clone();
        columns.retain(|(column, rank)| {
            Some(*column) == sorted || *rank != ON_DEMAND && !repeats(*column)
        });
        let least = self.label_width.min((width * 3 / 10).max(12)) + 2;
        while least + taken(&columns) > width {
            // Columns of one rank belong together, as READ and WRITE do.
            let droppable = columns.iter().filter(|(column, _)| Some(*column) != sorted);
            let Some(last) = droppable.map(|(_, rank)| *rank).max() else { break };
            columns.retain(|(column, rank)| *rank != last || Some(*column) == sorted);
        }

        // The bar of WHY takes the place of no column.
        let has_bar = columns.iter().any(|(column, _)| *column == Column::Why)
            && least + taken(&columns) + WHY_BAR < width;
        let bar = |column: Column| usize::from(has_bar && column == Column::Why) * (WHY_BAR + 1);
        let free = width.saturating_sub(taken(&columns) + bar(Column::Why) + 2);
        let stretches = columns.last().is_some_and(|(last, _)| last.is_text());
        let label = if stretches { free.min(self.label_width) } else { free };
        let mut places = vec![(Column::Label, 1, label)];
        let mut x = label + 2;
        for (at, (column, _)) in columns.iter().enumerate() {
            let extra = if at + 1 == columns.len() { free - label } else { 0 };
            places.push((*column, x + lead(*column), cells(*column) + bar(*column) + extra));
            x += lead(*column) + cells(*column) + bar(*column) + gap(*column);
        }
        Grid { layout: self, places }
    }
}

impl Grid<'_> {
    pub fn draw_heading(&self, canvas: &mut Canvas, y: usize) {
        for &(column, x, cells) in &self.places {
            let sort = self.layout.sort.filter(|sort| sort.column == column);
            let style = if sort.is_some() { canvas.palette.key() } else { BOLD };
            let heading = match column {
                Column::Label => text::cut_end(&self.layout.heading, cells),
                _ => column.heading(self.layout.scale),
            };
            let start = if column.is_text() { x } else { x + cells - heading.len() };
            let end = canvas.put(start, y, &heading, style);
            canvas.put(end, y, sort.map_or("", Sort::arrow), style);
            if self.layout.sort.is_some() && column != Column::Why {
                let column = if column == Column::Spent { Column::TIME } else { column };
                canvas.on_click(x, x + cells + 1, y, Action::SortBy(column));
            }
        }
    }

    /// Draws the line of item `index`.
    pub fn draw_row(
        &self,
        canvas: &mut Canvas,
        y: usize,
        index: usize,
        row: &TableRow,
        annotation: Option<&Annotation>,
    ) {
        canvas.on_click(0, usize::MAX, y, Action::Select(index));
        for &(column, x, cells) in &self.places {
            let cell = &mut canvas.part(x, y, cells, 1);
            let (faint, accent) = (cell.palette.faint(), cell.palette.accent());
            match (column, &row.process, annotation) {
                (Column::Label, ..) => draw_label(cell, index, row),
                (Column::Pid, Some(process), _) => {
                    cell.put_right(cells, 0, &words::known(process.pid), PLAIN);
                }
                (Column::Command, Some(process), _) => {
                    let style = if process.exited { faint } else { PLAIN };
                    cell.put(0, 0, &text::cut_command(&process.command, cells), style);
                }
                (Column::Trend, _, Some(annotation)) => {
                    // Three quarters high at most, so that the lines do not run into each other.
                    let peak = annotation.trend.iter().copied().fold(0.0, f64::max) / 0.74;
                    let sparks = annotation.trend.iter().map(|value| text::spark(*value, peak));
                    let is_slight = self.share(row).is_some_and(|share| share < SLIGHT);
                    let style = if is_slight { faint } else { accent };
                    cell.put(0, 0, &String::from_iter(sparks), style);
                }
                (Column::Why, ..) => draw_why(cell, row),
                (Column::TopProcess, ..) => draw_process(cell, row, annotation),
                (Column::Errnos, _, Some(annotation)) => draw_errnos(cell, &annotation.errnos),
                (Column::TIME, ..) if self.layout.scale.baseline.is_none() => {
                    self.draw_share(cell, row)
                }
                _ if column.is_text() => {}
                _ => {
                    let style = self.style(cell, column, row);
                    cell.put_right(cells, 0, &column.text(row.figures(), self.layout.scale), style);
                }
            }
        }
    }

    fn style(&self, cell: &Canvas, column: Column, row: &TableRow) -> Style {
        match (column, column.value(row.figures(), self.layout.scale)) {
            (_, None | Some(0.0)) if column != Column::CACHED => cell.palette.faint(),
            (_, None) => cell.palette.faint(),
            (Column::CACHED, Some(change)) if column.is_change(self.layout.scale) => {
                cell.palette.change(-change)
            }
            (_, Some(change)) if column.is_change(self.layout.scale) => cell.palette.change(change),
            (Column::ERRORS, _) => cell.palette.bad(),
            (Column::Wait, Some(0.5..))
            | (Column::CACHED, Some(..0.5))
            | (Column::P99, Some(1e8..)) => cell.palette.warning(),
            _ => PLAIN,
        }
    }

    fn share(&self, row: &TableRow) -> Option<f64> {
        Some(row.totals.get(Metric::Time)? as f64 / self.layout.time?.max(1) as f64)
    }

    fn draw_share(&self, cell: &mut Canvas, row: &TableRow) {
        let (share, palette) = (self.share(row), cell.palette);
        let bar = text::bar(share.unwrap_or(0.0), cell.width().saturating_sub(5));
        cell.put(0, 0, &bar, palette.accent());
        let style = if share >= Some(SLIGHT) { PLAIN } else { palette.faint() };
        cell.put_right(cell.width(), 0, &words::known(share.map(Percent)), style);
    }
}

fn draw_label(cell: &mut Canvas, index: usize, row: &TableRow) {
    let (palette, cells) = (cell.palette, cell.width());
    let x = cell.put(0, 0, text::tail(&row.guides, cells / 2), palette.faint());
    cell.on_click(x.saturating_sub(2), x, 0, Action::ToggleBranch(index));
    let roomy = cells >= x + text::width(&row.label).min(24) + 10;
    let (mark, mark_style) = match row.in_flight.as_deref() {
        Some(InFlight { call, age, .. }) if roomy && *call.syscall != *row.label.as_bytes() => {
            (format!(" ! {} {age}", text::cut_end(&text::show(&call.syscall), 12)), palette.bad())
        }
        Some(InFlight { age, .. }) => (format!(" ! {age}"), palette.bad()),
        None if row.deleted => {
            (if roomy { " (deleted)" } else { " (del)" }.to_owned(), palette.warning())
        }
        None => (String::new(), PLAIN),
    };
    let cut = if row.keeps_start { text::cut_end } else { text::cut_middle };
    let label = cut(&row.label, cells.saturating_sub(x + text::width(&mark)));
    let x = cell.put(x, 0, &label, if row.is_rest { palette.faint() } else { PLAIN });
    cell.put(x, 0, &mark, mark_style);
}

/// For a row with a call in flight, what that is waiting for.
fn draw_why(cell: &mut Canvas, row: &TableRow) {
    let (palette, ranked) = (cell.palette, row.totals.causes.ranked());
    let has_bar = cell.width() > WHY_BAR + Column::Why.width(Scale::default());
    let x = if has_bar { WHY_BAR + 1 } else { 0 };
    if let Some(cause) = row.in_flight.as_ref().and_then(|it| it.call.cause) {
        cell.put(x, 0, cause.name(), palette.bad());
        return;
    }
    let is_waiting = ranked.first().is_some_and(|main| main.cause != Cause::Cpu);
    let (mut filled, mut so_far) = (0, 0.0);
    for (part, shade) in ranked.iter().zip(["█", "▒", "░"]).filter(|_| has_bar) {
        so_far += part.share;
        let cells = ((so_far * WHY_BAR as f64).round() as usize).saturating_sub(filled);
        filled = cell.put(
            filled,
            0,
            &shade.repeat(cells),
            if is_waiting { palette.accent() } else { palette.faint() },
        );
    }
    cell.put(x, 0, &words::known(ranked.first()), if is_waiting { PLAIN } else { palette.faint() });
}

/// For a row with a call in flight, who is stuck in that.
fn draw_process(cell: &mut Canvas, row: &TableRow, annotation: Option<&Annotation>) {
    let stuck = row.in_flight.as_ref().map(|it| {
        let (comm, pid) = (it.call.actor.comm.as_deref(), it.call.actor.process.map(|key| key.pid));
        (words::known(comm.map(text::show)), words::known(pid))
    });
    let Some((comm, more)) = stuck.as_ref().or(annotation.map(|it| &it.top_process)) else {
        return;
    };
    // The name says more than the pid.
    let end = cell.put(0, 0, &text::cut_end(comm, cell.width()), PLAIN);
    cell.put(
        end + 1,
        0,
        if end + more.len() < cell.width() { more } else { "" },
        cell.palette.faint(),
    );
}

fn draw_errnos(cell: &mut Canvas, errnos: &[(String, bool)]) {
    let mut x = 0;
    for (errno, routine) in errnos {
        if x > 0 && x + errno.len() > cell.width() {
            cell.put(x - 1, 0, "…", cell.palette.faint());
            return;
        }
        let style = if *routine { cell.palette.faint() } else { cell.palette.bad() };
        x = 2 + cell.put(x, 0, errno, style);
    }
}
