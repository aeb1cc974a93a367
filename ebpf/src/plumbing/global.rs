//! Functions that the verifier checks once, however often they are called.
//!
//! An inlined or static function is checked again at each call, which makes loading slow and soon
//! passes the verifier's limit. A global one is checked alone, for any arguments; but it can take
//! only integers and pointers that may be null, and must return an integer. Linux 6.1 allows 8
//! frames with 512 bytes of stack between them, each rounded up to 32, so chains must stay short.

use iortop_abi::{ActorId, BlockerId, Cause, Marks, PathId, Shape, TaskEvent, Traits, Verdict};

use crate::plumbing::kernel::Address;

/// Defines a global function, and converts its arguments and its result on both sides of the call.
macro_rules! global {
    ($(#[$doc:meta])* $vis:vis fn $name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$doc])*
        #[inline(always)]
        $vis fn $name($($arg: $type),*) $(-> $result)? {
            use $crate::plumbing::global::{Argument, Word};

            #[inline(always)]
            fn body($($arg: $type),*) $(-> $result)? $body

            #[unsafe(no_mangle)]
            #[inline(never)]
            extern "C" fn $name($($arg: <$type as Argument>::Raw),*) -> u64 {
                $(let Some($arg) = <$type as Argument>::receive($arg) else { return 0 };)*
                $crate::plumbing::compiler::opaque(Word::into_word(body($($arg),*)))
            }

            Word::from_word($name($(Argument::pass($arg)),*))
        }
    };
}

/// What fits in a register.
pub trait Word {
    fn into_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

pub trait Argument: Sized {
    type Raw;
    fn pass(self) -> Self::Raw;
    fn receive(raw: Self::Raw) -> Option<Self>;
}

/// Lets a global function take and return these types, given how each becomes a word and back.
macro_rules! words {
    ($($type:ty: |$value:pat_param| $into:expr, |$word:pat_param| $from:expr;)*) => {$(
        impl $crate::plumbing::global::Word for $type {
            #[inline(always)]
            fn into_word(self) -> u64 {
                let $value = self;
                $into
            }

            #[inline(always)]
            fn from_word($word: u64) -> Self {
                $from
            }
        }

        impl $crate::plumbing::global::Argument for $type {
            type Raw = u64;

            #[inline(always)]
            fn pass(self) -> u64 {
                $crate::plumbing::global::Word::into_word(self)
            }

            #[inline(always)]
            fn receive(raw: u64) -> Option<Self> {
                Some($crate::plumbing::global::Word::from_word(raw))
            }
        }
    )*};
}

words! {
    (): |()| 0, |_| ();
    bool: |flag| flag.into(), |word| word != 0;
    u32: |number| number.into(), |word| word as u32;
    i32: |number| number as u64, |word| word as i32;
    u64: |number| number, |word| word;
    i64: |number| number as u64, |word| word as i64;
    ActorId: |id| id.0, |word| Self(word);
    Address: |address| address.0, |word| Self(word);
    BlockerId: |id| id.0.into(), |word| Self(word as u32);
    Cause: |cause| cause.0.into(), |word| Self(word as u32);
    Marks: |marks| marks.0.into(), |word| Self(word as u16);
    PathId: |id| id.0, |word| Self(word);
    Shape: |shape| shape.0.into(), |word| Self(word as u8);
    TaskEvent: |event| event.0.into(), |word| Self(word as u32);
    Traits: |traits| traits.0.into(), |word| Self(word as u16);
    Verdict: |verdict| verdict.0.into(), |word| Self(word as u8);
}

impl<T> Argument for &T {
    type Raw = *const T;

    #[inline(always)]
    fn pass(self) -> *const T {
        self
    }

    #[inline(always)]
    fn receive(raw: *const T) -> Option<Self> {
        // SAFETY: `pass` made it from a reference.
        unsafe { raw.as_ref() }
    }
}

impl<T> Argument for &mut T {
    type Raw = *mut T;

    #[inline(always)]
    fn pass(self) -> *mut T {
        self
    }

    #[inline(always)]
    fn receive(raw: *mut T) -> Option<Self> {
        // SAFETY: `pass` made it from a reference.
        unsafe { raw.as_mut() }
    }
}
