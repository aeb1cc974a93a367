//! The flame graph as a picture.

use std::io::Write;

use super::error::ExportError;
use super::resolved::ResolvedExport;
use crate::flame::picture::{Picture, label};
use crate::flame::{Flame, colour};

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let frames: Vec<_> = flame.frames.iter().map(|f| (f.depth(), f.own(export.metric))).collect();
    let picture = Picture {
        title: export.title(),
        remarks: [export.context(), export.notes(flame)].concat(),
        metric: export.metric,
    };
    Ok(picture.draw(out, &frames, |index| {
        let frame = &flame.frames[index];
        (label(frame.label()), colour::of_frame(frame.field(), frame.label()))
    })?)
}
