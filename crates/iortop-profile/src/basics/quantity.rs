//! Figures as people read and type them.

use std::fmt;
use std::str::FromStr;

use crate::{Bytes, Growth, Name, Nanos};

/// A number of calls, shown as `950`, `1.9k`, `48.2k` or `312M`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub u64);

/// `value` in the first unit where it has at most three digits, with a decimal below `fine`.
fn scaled(value: u64, step: f64, units: &[&str], fine: f64) -> String {
    let (mut value, mut unit) = (value as f64, 0);
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = usize::from(unit > 0 && value < fine - 0.05);
    format!("{value:.decimals$}{}", units[unit])
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&scaled(self.0, 1000.0, &["", "k", "M", "G", "T", "P", "E"], 100.0))
    }
}

/// `512B`, `4.1M`, `312M`: powers of 1,024, in at most four cells.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&scaled(self.0, 1024.0, &["B", "K", "M", "G", "T", "P", "E"], 10.0))
    }
}

/// `+4.1M`, `-512B`, `0`.
impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { '-' } else { '+' };
        match self.0.unsigned_abs() {
            0 => f.pad("0"),
            size => f.pad(&format!("{sign}{}", Bytes(size))),
        }
    }
}

/// `38µs`, `4.2ms`, `12s`, `2m14s`, `1h30m`, `3d04h`.
impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.saturating_add(Self::SECOND.0 / 2) / Self::SECOND.0;
        f.pad(&match seconds {
            _ if self.0 == 0 => "0".into(),
            0..60 => scaled(self.0, 1000.0, &["ns", "µs", "ms", "s"], 10.0),
            60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
            3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
            _ => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
        })
    }
}

/// What a metric counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A number of calls.
    Calls,
    /// Time, in nanoseconds.
    Nanos,
    /// Data, in bytes.
    Bytes,
}

impl Unit {
    /// `48.2k`, `4.2ms` or `312M`.
    pub fn format(self, value: u64) -> String {
        match self {
            Self::Calls => Count(value).to_string(),
            Self::Nanos => Nanos(value).to_string(),
            Self::Bytes => Bytes(value).to_string(),
        }
    }

    /// `value` per second of `elapsed`, without the `/s`. A rate that is not zero never shows as 0.
    pub fn format_rate(self, value: u64, elapsed: Nanos) -> String {
        if elapsed.0 == 0 {
            return "-".into();
        }
        let rate = value as f64 / elapsed.seconds();
        match self {
            _ if value == 0 => self.format(0),
            Self::Calls if rate < 0.05 => "<0.1".into(),
            Self::Calls if rate < 9.95 => format!("{rate:.1}").trim_end_matches(".0").into(),
            _ => self.format((rate.round() as u64).max(1)),
        }
    }
}

/// Text that is no duration or size.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// It was meant as a duration.
    #[error("`{0}` is not a duration; write one like 15 (seconds), 500ms, 2m or 1h30m")]
    Duration(Name),
    /// It was meant as a size.
    #[error("`{0}` is not a size; write one like 4096, 4k or 256MiB")]
    Size(Name),
    /// It does not fit in 64 bits.
    #[error("`{0}` is too large")]
    TooLarge(Name),
}

/// Splits `1.5ms30` into `1.5`, `ms` and `30`.
fn split_number(text: &str) -> (&str, &str, &str) {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (number, rest) = text.split_at(text.find(|c| !numeric(c)).unwrap_or(text.len()));
    let (unit, rest) = rest.split_at(rest.find(numeric).unwrap_or(rest.len()));
    (number, unit.trim(), rest)
}

/// A decimal `number` times `unit`, without the rounding of a float.
fn times(number: &str, unit: u64) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    Some(digits.checked_mul(unit.into()).map_or(u128::MAX, |product| product / divisor))
}

impl FromStr for Nanos {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let wrong = || QuantityError::Duration(text.into());
        let (mut total, mut rest) = (0u128, text.trim());
        loop {
            let (number, unit, after) = split_number(rest);
            let unit = match unit {
                "ns" => 1,
                "us" | "µs" | "μs" => 1_000,
                "ms" => 1_000_000,
                // Only a lone number is seconds: `1h30` could as well mean minutes.
                "" if number == text.trim() => Self::SECOND.0,
                "s" | "sec" => Self::SECOND.0,
                "m" | "min" => 60 * Self::SECOND.0,
                "h" => 3600 * Self::SECOND.0,
                "d" => 86_400 * Self::SECOND.0,
                _ => return Err(wrong()),
            };
            total = total.saturating_add(times(number, unit).ok_or_else(wrong)?);
            rest = after;
            if rest.is_empty() {
                return total.try_into().map(Self).or(Err(QuantityError::TooLarge(text.into())));
            }
        }
    }
}

/// Every unit is a power of 1,024, however it is spelled: `4k`, `4KB` and `4KiB` are 4,096.
impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let wrong = || QuantityError::Size(text.into());
        let (number, unit, "") = split_number(text.trim()) else { return Err(wrong()) };
        let shift = match unit.to_ascii_lowercase().as_str() {
            "" | "b" if !number.contains('.') => 0,
            "k" | "kb" | "ki" | "kib" => 10,
            "m" | "mb" | "mi" | "mib" => 20,
            "g" | "gb" | "gi" | "gib" => 30,
            "t" | "tb" | "ti" | "tib" => 40,
            _ => return Err(wrong()),
        };
        let bytes = times(number, 1 << shift).ok_or_else(wrong)?;
        bytes.try_into().map(Self).or(Err(QuantityError::TooLarge(text.into())))
    }
}
