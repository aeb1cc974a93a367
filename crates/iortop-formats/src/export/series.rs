//! Rows with a time axis: the groups of one step after another.

use std::io::Write;

use iortop_profile::model::Profile;

use super::error::ExportError;
use super::notes::Notes;
use super::options::Export;
use super::resolved::ResolvedExport;
use super::table::GroupRows;

/// Writes a row for each step and group, with `start_time`, `end_time` and `duration_ns`.
pub struct SeriesWriter<W> {
    out: W,
    rows: GroupRows,
    notes: Notes,
}

impl<W: Write> SeriesWriter<W> {
    /// Writes the `first` step, which also settles what `options` leave to the data.
    pub fn new(mut out: W, options: &Export, first: &Profile) -> Result<Self, ExportError> {
        let format = options.format.row_format().ok_or(ExportError::NotRows(options.format))?;
        let rows = GroupRows::new(&mut out, &ResolvedExport::new(first, options), format, true)?;
        let mut series = Self { out, rows, notes: Notes::default() };
        series.step(first).map(|()| series)
    }

    /// Writes the groups of all that `step` holds.
    pub fn step(&mut self, step: &Profile) -> Result<(), ExportError> {
        self.notes.add(step);
        self.rows.write(&mut self.out, step)
    }

    /// Ends the file, and gives the [notes](super::notes()) on all its steps.
    pub fn finish(mut self) -> Result<Vec<String>, ExportError> {
        let notes = self.notes.sentences();
        self.rows.finish(&mut self.out, self.notes.lost, &notes)?;
        self.out.flush()?;
        Ok(notes)
    }
}
