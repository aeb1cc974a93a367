//! How a view asks the user for the value of a setting. The value goes to its `set` as it changes.

/// A setting that is typed at a prompt.
#[derive(Clone)]
pub struct TypedSetting {
    pub name: &'static str,
    pub label: &'static str,
    /// The line above the prompt.
    pub help: String,
    pub current: String,
}

/// A setting that is chosen from a menu.
pub struct Choices {
    pub name: &'static str,
    pub title: &'static str,
    pub current: String,
    /// Each with a description, which may be empty.
    pub values: Vec<(String, &'static str)>,
    /// The prompt for a value that is not listed.
    pub other: Option<TypedSetting>,
}
