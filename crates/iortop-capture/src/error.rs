//! Why a capture cannot start or go on.

/// Its text names the cause and, after `try:` on a line of its own, the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{cause}\n  try: {remedy}")]
pub struct Error {
    pub cause: String,
    pub remedy: String,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}
