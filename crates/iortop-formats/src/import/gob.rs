//! As much of Go's `encoding/gob` as I/O Riot's recordings need.
//!
//! A stream is a run of messages, each a length and then a type id. A negative id defines that
//! type; a positive one is followed by a value of it. Values are pulled one at a time, so a map of
//! any size is never held whole.

use std::collections::HashMap;
use std::io::BufRead;
use std::rc::Rc;

use iortop_profile::Name;

use crate::error::{Problem, ReadError};
use crate::limits;
use crate::stream::Input;

type Result<T> = std::result::Result<T, ReadError>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct TypeId(i64);

const BOOL: TypeId = TypeId(1);
const INT: TypeId = TypeId(2);
const UINT: TypeId = TypeId(3);
const FLOAT: TypeId = TypeId(4);
const BYTES: TypeId = TypeId(5);
pub(super) const STRING: TypeId = TypeId(6);
const COMPLEX: TypeId = TypeId(7);

const MAX_NESTING: usize = 64;
/// The most bytes that all type definitions together may take.
const MAX_DEFINITIONS: u64 = 1 << 20;

#[derive(Clone)]
enum Type {
    List(TypeId),
    Struct(Rc<[(Name, TypeId)]>),
    Map(TypeId, TypeId),
    /// It encodes itself, as a string of bytes.
    Opaque,
}

pub(super) struct Gob<'a> {
    input: Input<'a>,
    types: HashMap<TypeId, Type>,
    definitions: u64,
    /// The offset at which the current message ends.
    end: u64,
}

impl<'a> Gob<'a> {
    pub(super) fn new(input: Input<'a>) -> Self {
        Self { end: input.offset(), input, types: HashMap::new(), definitions: 0 }
    }

    pub(super) fn offset(&self) -> u64 {
        self.input.offset()
    }

    /// Goes to the next value of the stream, and gives its type.
    pub(super) fn next_value(&mut self) -> Result<TypeId> {
        loop {
            self.leave_message()?;
            self.end = u64::MAX;
            let length = self.raw_uint()?;
            self.end = self.offset().saturating_add(length);
            let id = self.raw_int()?;
            if id >= 0 {
                // Any value but a struct is sent as the only field of one.
                if !matches!(self.types.get(&TypeId(id)), Some(Type::Struct(_))) {
                    self.raw_uint()?;
                }
                return Ok(TypeId(id));
            }
            self.definitions = self.definitions.saturating_add(length);
            if self.definitions > MAX_DEFINITIONS {
                return Err(ReadError::damaged("its type definitions are too long"));
            }
            let defined = self.definition()?;
            self.types.insert(TypeId(id.wrapping_neg()), defined);
        }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.leave_message()?;
        if !self.input.ahead(1).is_empty() {
            return Err(ReadError::damaged("data follows its records"));
        }
        self.input.failure()
    }

    fn leave_message(&self) -> Result<()> {
        if self.offset() == self.end {
            return Ok(());
        }
        Err(ReadError::damaged("a message is longer than its value"))
    }

    pub(super) fn uint(&mut self, of: TypeId) -> Result<u64> {
        match of {
            UINT => self.raw_uint(),
            INT => self.raw_int()?.try_into().map_err(|_| unexpected("a number above 0")),
            _ => Err(unexpected("a number")),
        }
    }

    pub(super) fn int(&mut self, of: TypeId) -> Result<i64> {
        match of {
            INT => self.raw_int(),
            _ => self.uint(of).map(u64::cast_signed),
        }
    }

    pub(super) fn string(&mut self, of: TypeId) -> Result<Name> {
        if !matches!(of, STRING | BYTES) {
            return Err(unexpected("a string"));
        }
        match usize::try_from(self.raw_uint()?) {
            Ok(length @ ..=limits::TEXT) => self.take(length, |bytes| bytes.into()),
            _ => Err(Problem::TooLong("string").into()),
        }
    }

    pub(super) fn map_types(&self, of: TypeId) -> Result<(TypeId, TypeId)> {
        match self.types.get(&of) {
            Some(&Type::Map(key, value)) => Ok((key, value)),
            _ => Err(unexpected("a map")),
        }
    }

    /// Has `entry` read each key and value of a map, given their types.
    pub(super) fn entries(
        &mut self,
        of: TypeId,
        mut entry: impl FnMut(&mut Self, TypeId, TypeId) -> Result<()>,
    ) -> Result<()> {
        let (key, value) = self.map_types(of)?;
        (0..self.raw_uint()?).try_for_each(|_| entry(self, key, value))
    }

    /// Has `element` read each element of a slice or an array, given its type.
    pub(super) fn elements(
        &mut self,
        of: TypeId,
        mut element: impl FnMut(&mut Self, TypeId) -> Result<()>,
    ) -> Result<()> {
        let Some(&Type::List(each)) = self.types.get(&of) else { return Err(unexpected("a list")) };
        (0..self.raw_uint()?).try_for_each(|_| element(self, each))
    }

    /// Has `field` read or skip each field of a struct, given its name and type. A field whose
    /// value is zero is not sent.
    pub(super) fn fields(
        &mut self,
        of: TypeId,
        mut field: impl FnMut(&mut Self, &[u8], TypeId) -> Result<()>,
    ) -> Result<()> {
        let fields = self.struct_fields(of)?;
        self.raw_fields(|gob, index| {
            let (name, of) = fields.get(index).ok_or_else(|| unexpected("a declared field"))?;
            field(gob, name, *of)
        })
    }

    pub(super) fn has_field(&self, of: TypeId, name: &[u8]) -> bool {
        self.struct_fields(of).is_ok_and(|fields| fields.iter().any(|field| *field.0 == *name))
    }

    fn struct_fields(&self, of: TypeId) -> Result<Rc<[(Name, TypeId)]>> {
        match self.types.get(&of) {
            Some(Type::Struct(fields)) => Ok(fields.clone()),
            _ => Err(unexpected("a struct")),
        }
    }

    pub(super) fn skip(&mut self, of: TypeId) -> Result<()> {
        self.skip_within(of, MAX_NESTING)
    }

    fn skip_within(&mut self, of: TypeId, depth: usize) -> Result<()> {
        let depth = depth.checked_sub(1).ok_or_else(|| unexpected("a value of less depth"))?;
        match (of, self.types.get(&of)) {
            (BOOL | INT | UINT | FLOAT, _) => self.raw_uint().map(drop),
            (COMPLEX, _) => self.raw_uint().and_then(|_| self.raw_uint()).map(drop),
            (BYTES | STRING, _) | (_, Some(Type::Opaque)) => self.string(BYTES).map(drop),
            (_, Some(Type::List(_))) => self.elements(of, |gob, of| gob.skip_within(of, depth)),
            (_, Some(Type::Struct(_))) => self.fields(of, |gob, _, of| gob.skip_within(of, depth)),
            (_, Some(Type::Map(..))) => self.entries(of, |gob, key, value| {
                gob.skip_within(key, depth)?;
                gob.skip_within(value, depth)
            }),
            (_, None) => Err(unexpected("a value of a declared type")),
        }
    }

    /// Reads Go's `wireType`: a struct in which one field is set, and tells the kind of type.
    fn definition(&mut self) -> Result<Type> {
        const ARRAY: usize = 0;
        const SLICE: usize = 1;
        const STRUCT: usize = 2;
        const MAP: usize = 3;
        let mut defined = None;
        self.raw_fields(|gob, kind| {
            let (mut ids, mut fields) = ([TypeId::default(); 2], Vec::new());
            gob.raw_fields(|gob, index| {
                match (kind, index) {
                    (_, 0) => drop(gob.name_and_id()?),
                    (STRUCT, 1) => {
                        for _ in 0..gob.raw_uint()? {
                            fields.push(gob.name_and_id()?);
                        }
                    }
                    (ARRAY | SLICE | MAP, 1 | 2) => ids[index - 1] = TypeId(gob.raw_int()?),
                    _ => return Err(unexpected("the definition of a type")),
                }
                Ok(())
            })?;
            defined = Some(match kind {
                ARRAY | SLICE => Type::List(ids[0]),
                STRUCT => Type::Struct(fields.into()),
                MAP => Type::Map(ids[0], ids[1]),
                _ => Type::Opaque,
            });
            Ok(())
        })?;
        defined.ok_or_else(|| unexpected("the definition of a type"))
    }

    fn name_and_id(&mut self) -> Result<(Name, TypeId)> {
        let (mut name, mut id) = Default::default();
        self.raw_fields(|gob, index| {
            match index {
                0 => name = gob.string(STRING)?,
                _ => id = TypeId(gob.raw_int()?),
            }
            Ok(())
        })?;
        Ok((name, id))
    }

    /// Each field is preceded by how far its index is from the last one's; 0 ends the struct.
    fn raw_fields(&mut self, mut field: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<()> {
        let mut number = 0usize;
        while let step @ 1.. = self.raw_uint()? {
            number = number.saturating_add(step.try_into().unwrap_or(usize::MAX));
            field(self, number - 1)?;
        }
        Ok(())
    }

    /// One byte below 128; or else minus the count of the bytes that follow, the highest first.
    fn raw_uint(&mut self) -> Result<u64> {
        match self.take(1, |bytes| bytes[0])? {
            small @ ..0x80 => Ok(small.into()),
            count @ 0xf8.. => self.take(count.wrapping_neg().into(), |bytes| {
                bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
            }),
            _ => Err(unexpected("a number")),
        }
    }

    fn raw_int(&mut self) -> Result<i64> {
        let bits = self.raw_uint()?;
        let size = (bits >> 1).cast_signed();
        Ok(if bits & 1 == 0 { size } else { !size })
    }

    fn take<T>(&mut self, length: usize, decode: impl FnOnce(&[u8]) -> T) -> Result<T> {
        if length as u64 > self.end - self.offset() {
            return Err(ReadError::damaged("a value is longer than its message"));
        }
        let Some(bytes) = self.input.ahead(length).get(..length) else {
            return Err(self.input.shortfall());
        };
        let value = decode(bytes);
        self.input.consume(length);
        Ok(value)
    }
}

fn unexpected(wanted: &str) -> ReadError {
    ReadError::damaged(format!("an I/O Riot recording has {wanted} here"))
}
