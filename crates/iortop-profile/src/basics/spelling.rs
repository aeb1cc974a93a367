//! Reading the names of fields, metrics and the like, with help for a slip.

/// A word that is none of the names that were possible.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} `{given}`; {help}")]
pub struct UnknownName {
    kind: &'static str,
    given: crate::Name,
    help: String,
}

impl UnknownName {
    /// Suggests the nearest of `names`, or lists them if none is near and they are few.
    pub fn new<'a>(
        kind: &'static str,
        given: &str,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let help = match nearest(given, names.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None if names.len() <= 30 => format!("choose from {}", names.join(", ")),
            None => format!("expected a name such as `{}`", names[1]),
        };
        Self { kind, given: given.into(), help }
    }
}

/// The name that `given` is most likely a slip for.
pub(crate) fn nearest<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let edits = strsim::osa_distance(&given, &name);
        let begun = given.len() >= 2 && (name.starts_with(&given) || given.starts_with(&name));
        (edits <= name.len().div_ceil(3) || begun).then_some((edits, !begun))
    };
    names.filter_map(|name| Some((distance(name)?, name))).min_by_key(|near| near.0).map(|n| n.1)
}

/// Declares an enum from one list, with `LIST`, `name`, `Display` and `FromStr`. If the list goes on
/// with `=>` after each name, a private `about` gives what stands there.
macro_rules! named {
    ($(#[$meta:meta])* $vis:vis enum $type:ident: $kind:literal {
        $($(#[$own:meta])* $variant:ident = $name:literal $(| $alias:literal)*),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $type {
            $(#[doc = concat!("`", $name, "`")] $(#[$own])* $variant),*
        }

        impl $type {
            const LIST: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its name on the command line, in filters and in exports.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($name $(| $alias)* => Ok(Self::$variant),)*
                    _ => Err($crate::UnknownName::new($kind, text, [$($name),*])),
                }
            }
        }
    };
    ($(#[$meta:meta])* $vis:vis enum $type:ident: $kind:literal => $about:ty {
        $($(#[$own:meta])* $variant:ident = $name:literal $(| $alias:literal)* => $value:expr),* $(,)?
    }) => {
        $crate::basics::spelling::named! {
            $(#[$meta])* $vis enum $type: $kind { $($(#[$own])* $variant = $name $(| $alias)*),* }
        }

        impl $type {
            const fn about(self) -> $about {
                match self {
                    $(Self::$variant => $value),*
                }
            }
        }
    };
}
pub(crate) use named;
