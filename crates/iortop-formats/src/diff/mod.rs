//! Two runs compared, as text, JSON or a differential flame graph.

mod gather;
mod json;
pub(crate) mod svg;
mod text;

pub use self::gather::{Comparison, ComparisonOptions};
