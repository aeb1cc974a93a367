//! The units, names and small values that everything else is made of.

pub mod actor;
pub mod cancel;
pub mod detail;
pub mod histogram;
pub mod meaning;
pub mod name;
pub mod path;
pub mod quantity;
pub mod spelling;
pub mod syscall;
pub mod units;
pub mod value;
