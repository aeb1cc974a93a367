//! A figure over time, as the timeline and the heat map show it.

use std::ops::Range;

use iortop_profile::{Nanos, Span, Timestamp};

/// A stretch of time in equal cells, each with a rate.
#[derive(Clone, Debug)]
pub struct TimeSeries {
    pub range: Span,
    /// The sum of the values in each cell, and the seconds that they cover.
    cells: Vec<(f64, f64)>,
}

impl TimeSeries {
    fn new(range: Span, cells: u64) -> Self {
        Self { range, cells: vec![(0.0, 0.0); cells as usize] }
    }

    /// At most `cells` empty cells around the window: a second each where that shows all of it, and
    /// several to a second while the recording is short.
    pub fn around(whole: Span, window: Option<Span>, cells: usize) -> Self {
        let (cells, second) = (cells.max(1) as u64, Nanos::SECOND.0);
        let window = window.unwrap_or(whole);
        let length = (cells * second).max(window.length().0.saturating_add(window.length().0 / 4));
        if whole.length().0 <= length {
            let seconds = (whole.length().0.saturating_add(second / 2) / second).max(1);
            return Self::new(whole, cells.min(seconds * 8));
        }
        let lead = (length - window.length().0) / 2 / second * second;
        let end = (window.end + Nanos(lead)).clamp(whole.start + Nanos(length), whole.end);
        Self::new(Span { start: Timestamp(end.0 - length), end }, cells)
    }

    fn edge(&self, cell: usize) -> Timestamp {
        let offset = u128::from(self.range.length().0) * cell as u128 / self.cells.len() as u128;
        self.range.start + Nanos(offset as u64)
    }

    pub fn span_of(&self, cell: usize) -> Span {
        Span { start: self.edge(cell), end: self.edge(cell + 1) }
    }

    /// The middle of a cell.
    pub fn moment(&self, cell: usize) -> Timestamp {
        Timestamp(self.edge(cell).0.midpoint(self.edge(cell + 1).0))
    }

    /// The cells that `span` covers for the most part: at least one, if it is in range.
    pub fn cells_of(&self, span: Span) -> Range<usize> {
        if span.overlap(self.range).0 == 0 {
            return 0..0;
        }
        let count = self.cells.len();
        let place = |moment: Timestamp| {
            moment.since(self.range.start).seconds() / self.range.length().seconds() * count as f64
        };
        let (start, end) = (place(span.start), place(span.end).min(count as f64));
        match start.round() as usize..end.round() as usize {
            cells if cells.is_empty() => {
                let middle = (start.midpoint(end) as usize).min(count - 1);
                middle..middle + 1
            }
            cells => cells,
        }
    }

    /// Shares `value` out among the cells of `span`.
    pub fn add(&mut self, span: Span, value: f64) {
        let cells = self.cells_of(span);
        let seconds = span.overlap(self.range).seconds() / cells.len() as f64;
        for (sum, covered) in &mut self.cells[cells] {
            (*sum, *covered) =
                (*sum + value * seconds / span.length().seconds(), *covered + seconds);
        }
    }

    pub fn peak(&self) -> f64 {
        self.rates().fold(0.0, f64::max)
    }

    /// Each cell's value per second.
    pub fn rates(&self) -> impl ExactSizeIterator<Item = f64> {
        self.cells.iter().map(|(sum, covered)| if *sum > 0.0 { sum / covered } else { 0.0 })
    }
}
