//! The error that iortop's crates share: what failed and why, and what to try.

use std::fmt::{self, Display};

use crate::Cancelled;

/// A result whose error is a [`Failure`], unless another is named.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// An error in words for the user.
///
/// ```
/// use iortop_profile::error::Failure;
///
/// let failure = Failure::new("there is no process 7", "pgrep -a NAME");
/// assert_eq!(failure.to_string(), "there is no process 7\n  try: pgrep -a NAME");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// What failed, and why.
    pub cause: String,
    /// What the user can try.
    pub remedy: Option<String>,
    /// What became of the data, such as where it was saved instead.
    pub aftermath: Option<String>,
    /// What is at fault.
    pub kind: FailureKind,
}

/// What is at fault, for a caller that acts on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The command line.
    Usage,
    /// The place of an output. The same data may be written somewhere else.
    Destination,
    /// Anything else.
    Other,
}

impl Failure {
    /// A failure with its remedy.
    pub fn new(cause: impl Display, remedy: impl Display) -> Self {
        Self { remedy: Some(remedy.to_string()), ..Self::without_remedy(cause) }
    }

    /// A mistake on the command line.
    pub fn usage(cause: impl Display, remedy: impl Display) -> Self {
        Self { kind: FailureKind::Usage, ..Self::new(cause, remedy) }
    }

    /// Output that cannot go where it was meant to.
    pub fn destination(cause: impl Display, remedy: impl Display) -> Self {
        Self { kind: FailureKind::Destination, ..Self::new(cause, remedy) }
    }

    /// A failure about which the user can do nothing that iortop knows of.
    pub fn without_remedy(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), remedy: None, aftermath: None, kind: FailureKind::Other }
    }

    /// Puts what was being done before the cause, as in `cannot load the probe: CAUSE`.
    #[must_use]
    pub fn context(self, what_failed: impl Display) -> Self {
        Self { cause: format!("{what_failed}: {}", self.cause), ..self }
    }

    /// Adds what became of the data.
    #[must_use]
    pub fn with_aftermath(self, aftermath: impl Display) -> Self {
        Self { aftermath: Some(aftermath.to_string()), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n  try: {remedy}"))?;
        self.aftermath.iter().try_for_each(|aftermath| write!(f, "\n  {aftermath}"))
    }
}

impl std::error::Error for Failure {}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::without_remedy)
    }
}

impl From<Cancelled> for Failure {
    fn from(cancelled: Cancelled) -> Self {
        Self::without_remedy(cancelled)
    }
}
