//! Colours. Text keeps the terminal's own foreground and background, and every colour is a mid-tone
//! or brings its own background, so one theme is legible on light and dark terminals.

use iortop_profile::Op;
use iortop_profile::model::Subject;
use ratatui::style::{Color, Modifier, Style};

/// The colours that the terminal has and its user wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Palette {
    /// Bold, dim, underline and reverse only.
    Mono,
    /// The basic colours.
    Ansi16,
    /// The colours of xterm.
    #[default]
    Ansi256,
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const REVERSED: Style = Style::new().add_modifier(Modifier::REVERSED);

impl Palette {
    fn ink(self, indexed: u8, basic: Color, mono: Modifier) -> Style {
        match self {
            Self::Mono => PLAIN.add_modifier(mono),
            Self::Ansi16 => PLAIN.fg(basic),
            Self::Ansi256 => PLAIN.fg(Color::Indexed(indexed)),
        }
    }

    pub(crate) fn faint(self) -> Style {
        match self {
            Self::Ansi256 => PLAIN.fg(Color::Indexed(244)),
            Self::Ansi16 | Self::Mono => PLAIN.add_modifier(Modifier::DIM),
        }
    }

    pub(crate) fn accent(self) -> Style {
        self.ink(32, Color::Cyan, Modifier::empty())
    }

    /// A key that can be pressed, or what the user has chosen: the filter, the sort column.
    pub(crate) fn key(self) -> Style {
        self.accent().add_modifier(Modifier::BOLD)
    }

    pub(crate) fn good(self) -> Style {
        self.ink(29, Color::Green, Modifier::empty())
    }

    pub(crate) fn warning(self) -> Style {
        self.ink(166, Color::Magenta, Modifier::BOLD)
    }

    pub(crate) fn bad(self) -> Style {
        self.ink(196, Color::Red, Modifier::empty()).add_modifier(Modifier::BOLD)
    }

    /// The selected line: its text, and its bars, which would read as their opposite if reversed.
    pub(crate) fn selection(self) -> (Style, Style) {
        let [band, text, bar] = [24, 231, 117].map(Color::Indexed);
        match self {
            Self::Ansi256 => (REVERSED.fg(band).bg(text), PLAIN.fg(bar).bg(band)),
            Self::Ansi16 | Self::Mono => (REVERSED, PLAIN),
        }
    }

    /// A rise from the baseline, or a fall.
    pub(crate) fn change(self, change: f64) -> Style {
        if change > 0.0 { self.warning() } else { self.good() }
    }

    /// A cell of the heat map, from 0 for the fewest calls to 3. The shade says it without colour.
    pub(crate) fn heat(self, level: usize) -> (&'static str, Style) {
        let style = self.ink([32, 32, 172, 166][level], Color::Cyan, Modifier::empty());
        (["░", "▒", "▓", "█"][level], style)
    }

    /// A frame of the flame graph. Its name picks the shade, so it keeps it between refreshes.
    pub(crate) fn frame(self, tint: Tint, name: &[u8]) -> Style {
        let (shades, basic) = match tint {
            Tint::Neutral => ([250, 251, 252], Color::Gray),
            Tint::Caller => ([146, 147, 183], Color::LightMagenta),
            Tint::Place => ([180, 186, 187], Color::Yellow),
            Tint::Code => ([181, 217, 223], Color::LightYellow),
            Tint::Read => ([75, 111, 117], Color::LightCyan),
            Tint::Write => ([208, 214, 215], Color::LightRed),
            Tint::Sync => ([203, 203, 210], Color::Red),
            Tint::Lookup => ([114, 150, 151], Color::LightGreen),
            Tint::Change => ([73, 79, 116], Color::Cyan),
            Tint::Match => ([213; 3], Color::LightMagenta),
        };
        let shade = name.iter().fold(0_usize, |sum, byte| (sum * 31 + usize::from(*byte)) % 251);
        match self {
            Self::Mono if tint == Tint::Match => BOLD.add_modifier(Modifier::UNDERLINED),
            Self::Mono => PLAIN.add_modifier(Modifier::UNDERLINED),
            Self::Ansi16 => PLAIN.fg(Color::Black).bg(basic),
            Self::Ansi256 => PLAIN.fg(Color::Indexed(16)).bg(Color::Indexed(shades[shade % 3])),
        }
    }
}

/// What the colour of a frame says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tint {
    Neutral,
    Caller,
    Place,
    Code,
    Read,
    Write,
    Sync,
    Lookup,
    Change,
    Match,
}

impl Tint {
    /// `op` is the operation that the frame names, if it names one.
    pub fn of(subject: Option<Subject>, op: Option<Op>) -> Self {
        match subject {
            Some(Subject::File) => Self::Place,
            Some(Subject::Caller) => Self::Caller,
            Some(Subject::Code) => Self::Code,
            _ => match op {
                Some(Op::Read | Op::Map) => Self::Read,
                Some(Op::Write | Op::Copy) => Self::Write,
                Some(Op::Sync | Op::Lock) => Self::Sync,
                Some(Op::Open | Op::Close | Op::Stat | Op::List) => Self::Lookup,
                Some(Op::Create | Op::Delete | Op::Rename) => Self::Change,
                Some(Op::Other) | None => Self::Neutral,
            },
        }
    }
}
