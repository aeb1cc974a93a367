//! Formats that are chosen by name, or by the ending of a file.

/// Declares an enum of formats from the name and the endings of each.
macro_rules! formats {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$attribute:meta])* $variant:ident = $word:literal, [$($ending:literal),*];)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            $($(#[$attribute])* $variant),*
        }

        impl $name {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            /// The format that a file of this name should have.
            pub fn of_path(path: &std::path::Path) -> Option<Self> {
                let name = path.file_name()?.to_string_lossy().to_lowercase();
                $(if [$($ending),*].iter().any(|ending| name.ends_with(ending)) {
                    return Some(Self::$variant);
                })*
                None
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = iortop_profile::UnknownName;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(Self::Err::new("format", text, [$($word),*])),
                }
            }
        }
    };
}
pub(crate) use formats;
