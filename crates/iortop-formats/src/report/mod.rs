//! A profile summed up, as text for people or as JSON.

mod gather;
mod json;
mod space;
mod tables;
mod text;
mod touched;

pub use self::gather::{Report, ReportOptions};
pub use self::touched::TouchedFiles;
