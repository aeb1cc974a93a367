//! Putting text and colours into the terminal's cells.

mod canvas;
pub mod text;
mod theme;

pub use self::canvas::{Canvas, ClickTargets, Phrase};
pub use self::theme::{BOLD, PLAIN, Palette, REVERSED, Tint};
