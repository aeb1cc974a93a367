//! Fits columns to the width, and draws a table's heading and lines.

use iortop_profile::model::Metric;
use ratatui::style::Style;

use crate::canvas::Canvas;
use crate::columns::{Column, Scale, Sort, percent};
use crate::keys::Action;
use crate::row::{Note, Row};
use crate::text;
use crate::theme::{BOLD, PLAIN};

/// A table's columns after the label, from left to right, each with how soon it gives way.
pub type Columns = &'static [(Column, u8)];

/// The rank of a column that is shown only while the table is sorted by it.
pub const ON_DEMAND: u8 = u8::MAX;

/// A share of the time below this is drawn faintly.
const SLIGHT: f64 = 0.005;

/// All that a table's lines have in common.
#[derive(Clone)]
pub struct Shape {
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

/// A [`Shape`] at one width: where each column starts, and its cells.
pub struct Grid<'a> {
    shape: &'a Shape,
    places: Vec<(Column, usize, usize)>,
}

impl Shape {
    pub fn fit(&self, width: usize) -> Grid<'_> {
        let (roomy, sorted) = (width >= 110, self.sort.map(|sort| sort.column));
        let cells = |column: Column| match column {
            Column::Time if roomy => 11,
            Column::Who if roomy => 19,
            Column::Command | Column::Errnos if roomy => width / 5,
            _ => column.width(self.scale),
        };
        // The arrow stands in the gap after the sort column, and words keep away from figures.
        let gap = |column: Column| 1 + usize::from(roomy || Some(column) == sorted);
        let lead = |column: Column| usize::from(!roomy && column.is_words());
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

        let free = width.saturating_sub(taken(&columns) + 2);
        let stretches = columns.last().is_some_and(|(last, _)| last.is_words());
        let label = if stretches { free.min(self.label_width) } else { free };
        let mut places = vec![(Column::Label, 1, label)];
        let mut x = label + 2;
        for (at, (column, _)) in columns.iter().enumerate() {
            let extra = if at + 1 == columns.len() { free - label } else { 0 };
            places.push((*column, x + lead(*column), cells(*column) + extra));
            x += lead(*column) + cells(*column) + gap(*column);
        }
        Grid { shape: self, places }
    }
}

impl Grid<'_> {
    pub fn draw_heading(&self, canvas: &mut Canvas, y: usize) {
        for &(column, x, cells) in &self.places {
            let sort = self.shape.sort.filter(|sort| sort.column == column);
            let style = if sort.is_some() { canvas.palette.key() } else { BOLD };
            let heading = match column {
                Column::Label => text::cut_end(&self.shape.heading, cells),
                _ => column.heading(self.shape.scale),
            };
            let start = if column.is_words() { x } else { x + cells - heading.len() };
            let end = canvas.put(start, y, &heading, style);
            canvas.put(end, y, sort.map_or("", Sort::arrow), style);
            if self.shape.sort.is_some() {
                let column = if column == Column::Spent { Column::Time } else { column };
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
        row: &Row,
        note: Option<&Note>,
    ) {
        canvas.on_click(0, usize::MAX, y, Action::Select(index));
        for &(column, x, cells) in &self.places {
            let cell = &mut canvas.part(x, y, cells, 1);
            let (faint, accent) = (cell.palette.faint(), cell.palette.accent());
            match (column, &row.process, note) {
                (Column::Label, ..) => draw_label(cell, index, row),
                (Column::Pid, Some(process), _) => {
                    cell.put_right(
                        cells,
                        0,
                        &process.pid.map_or("-".into(), |pid| pid.to_string()),
                        PLAIN,
                    );
                }
                (Column::Command, Some(process), _) => {
                    let style = if process.exited { faint } else { PLAIN };
                    cell.put(0, 0, &text::cut_command(&process.command, cells), style);
                }
                (Column::Trend, _, Some(note)) => {
                    // Three quarters high at most, so that the lines do not run into each other.
                    let peak = note.trend.iter().copied().fold(0.0, f64::max) / 0.74;
                    let sparks = note.trend.iter().map(|value| text::spark(*value, peak));
                    let is_slight = self.share(row).is_some_and(|share| share < SLIGHT);
                    cell.put(
                        0,
                        0,
                        &String::from_iter(sparks),
                        if is_slight { faint } else { accent },
                    );
                }
                (Column::Who, _, Some(Note { who: (comm, more), .. })) => {
                    // The name says more than the pid.
                    let end = cell.put(0, 0, &text::cut_end(comm, cells), PLAIN);
                    cell.put(end + 1, 0, if end + more.len() < cells { more } else { "" }, faint);
                }
                (Column::Errnos, _, Some(note)) => draw_errnos(cell, &note.errnos),
                (Column::Time, ..) if self.shape.scale.baseline.is_none() => {
                    self.draw_share(cell, row)
                }
                _ if column.is_words() => {}
                _ => {
                    let style = self.style(cell, column, row);
                    cell.put_right(cells, 0, &column.text(row.facts(), self.shape.scale), style);
                }
            }
        }
    }

    fn style(&self, cell: &Canvas, column: Column, row: &Row) -> Style {
        match (column, column.value(row.facts(), self.shape.scale)) {
            (_, None | Some(0.0)) if column != Column::Cached => cell.palette.faint(),
            (_, None) => cell.palette.faint(),
            (Column::Cached, Some(change)) if column.is_change(self.shape.scale) => {
                cell.palette.change(-change)
            }
            (_, Some(change)) if column.is_change(self.shape.scale) => cell.palette.change(change),
            (Column::Errors, _) => cell.palette.bad(),
            (Column::Wait, Some(0.5..))
            | (Column::Cached, Some(..0.5))
            | (Column::P99, Some(1e8..)) => cell.palette.warning(),
            _ => PLAIN,
        }
    }

    fn share(&self, row: &Row) -> Option<f64> {
        Some(row.totals.get(Metric::Time)? as f64 / self.shape.time?.max(1) as f64)
    }

    fn draw_share(&self, cell: &mut Canvas, row: &Row) {
        let Some(share) = self.share(row) else {
            cell.put_right(cell.width(), 0, "-", cell.palette.faint());
            return;
        };
        cell.put(0, 0, &text::bar(share, cell.width().saturating_sub(5)), cell.palette.accent());
        cell.put_right(
            cell.width(),
            0,
            &percent(share),
            if share < SLIGHT { cell.palette.faint() } else { PLAIN },
        );
    }
}

fn draw_label(cell: &mut Canvas, index: usize, row: &Row) {
    let (palette, cells) = (cell.palette, cell.width());
    let x = cell.put(0, 0, text::tail(&row.guides, cells / 2), palette.faint());
    cell.on_click(x.saturating_sub(2), x, 0, Action::ToggleFold(index));
    let roomy = cells >= x + text::width(&row.label).min(24) + 10;
    let (mark, mark_style) = match &row.blocked {
        Some((syscall, age)) if roomy && **syscall != *row.label.as_bytes() => {
            (format!(" ! {} {age}", text::cut_end(&text::show(syscall), 12)), palette.bad())
        }
        Some((_, age)) => (format!(" ! {age}"), palette.bad()),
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

fn draw_errnos(cell: &mut Canvas, errnos: &[(String, bool)]) {
    let mut x = 0;
    for (errno, routine) in errnos {
        if x > 0 && x + errno.len() > cell.width() {
            cell.put(x - 1, 0, "…", cell.palette.faint());
            return;
        }
        x = 2 + cell.put(
            x,
            0,
            errno,
            if *routine { cell.palette.faint() } else { cell.palette.bad() },
        );
    }
}
