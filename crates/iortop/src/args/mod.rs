//! The options that several commands share. Each command's own are beside its code.

mod common;
mod scope;
mod values;
mod view;
pub mod window;

pub use self::common::Common;
pub use self::scope::Scope;
pub use self::values::{Choice, duration, memory, second_or_more};
pub use self::view::{FilterText, View};
