//! The instructions of a SPIR-V module, in the sections of its logical layout, as words or as text.

use foldhash::HashMap;
use spirv::{Op, StorageClass, Word};
use std::fmt::{Debug, Write};

/// An operand, or several. A bare `Word` is an id.
pub(super) trait Operand {
    fn encode(&self, words: &mut Vec<Word>);
    /// Appends its text, after a space.
    fn show(&self, text: &mut String);
}

impl Operand for Word {
    fn encode(&self, words: &mut Vec<Word>) {
        words.push(*self);
    }

    fn show(&self, text: &mut String) {
        _ = write!(text, " %{self}");
    }
}

impl<T: Operand> Operand for &[T] {
    fn encode(&self, words: &mut Vec<Word>) {
        self.iter().for_each(|each| each.encode(words));
    }

    fn show(&self, text: &mut String) {
        self.iter().for_each(|each| each.show(text));
    }
}

impl Operand for &str {
    fn encode(&self, words: &mut Vec<Word>) {
        let mut bytes = self.as_bytes().to_vec();
        bytes.resize((self.len() + 1).next_multiple_of(4), 0);
        words.extend(bytes.as_chunks().0.iter().map(|&four| Word::from_le_bytes(four)));
    }

    fn show(&self, text: &mut String) {
        _ = write!(text, " {self:?}");
    }
}

/// Literal words, and what stands for them in text.
pub(super) struct Shown<'a>(pub &'a [Word], pub &'a dyn Debug);

impl Operand for Shown<'_> {
    fn encode(&self, words: &mut Vec<Word>) {
        words.extend(self.0);
    }

    fn show(&self, text: &mut String) {
        _ = write!(text, " {:?}", self.1);
    }
}

/// Text that is shown with no quotes.
pub(super) struct Name(pub &'static str);

impl Debug for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Literal(pub u32);

/// A set of flags with none in it.
pub(super) const NO_FLAGS: Shown<'_> = Shown(&[0], &Name("None"));

macro_rules! one_word {
    ($($ty:ty: $x:ident => $word:expr, $shown:expr;)*) => { $(
        impl Operand for $ty {
            fn encode(&self, words: &mut Vec<Word>) {
                let $x = *self;
                words.push($word);
            }

            fn show(&self, text: &mut String) {
                let $x = *self;
                _ = write!(text, " {:?}", $shown);
            }
        }
    )* };
    ($($name:ident)*) => { one_word!($(spirv::$name: x => x as Word, x;)*); };
}

one_word!(Literal: x => x.0, x.0;);
one_word!(AddressingModel BuiltIn Capability Decoration ExecutionMode ExecutionModel);
one_word!(FunctionParameterAttribute MemoryModel OpenclStd100Op StorageClass);

pub(super) type Operands<'a> = &'a [&'a dyn Operand];

const SECTIONS: usize = 8;
/// The section of types, constants and global variables.
const DECLARATIONS: usize = 6;

fn section(op: Op) -> usize {
    match op {
        Op::Capability => 0,
        Op::ExtInstImport => 1,
        Op::MemoryModel => 2,
        Op::EntryPoint => 3,
        Op::ExecutionMode => 4,
        Op::Decorate | Op::MemberDecorate => 5,
        _ => DECLARATIONS + 1,
    }
}

#[derive(Default)]
pub(super) struct Builder {
    last_id: Word,
    words: [Vec<Word>; SECTIONS],
    /// Present only if text is wanted.
    text: Option<[String; SECTIONS]>,
    /// The id of each type, by its opcode and operands.
    types: HashMap<Vec<Word>, Word>,
}

impl Builder {
    pub fn with_text() -> Self {
        Self { text: Some(Default::default()), ..Self::default() }
    }

    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    fn write(
        &mut self,
        section: usize,
        op: Op,
        [ty, id]: [Option<Word>; 2],
        operands: Operands<'_>,
    ) {
        let words = &mut self.words[section];
        let start = words.len();
        words.extend([Some(op as Word), ty, id].into_iter().flatten());
        operands.iter().for_each(|operand| operand.encode(words));
        words[start] |= ((words.len() - start) as Word) << 16;
        if let Some(sections) = &mut self.text {
            let text = &mut sections[section];
            id.inspect(|id| _ = write!(text, "%{id} = "));
            _ = write!(text, "Op{op:?}");
            ty.inspect(|ty| ty.show(text));
            operands.iter().for_each(|operand| operand.show(text));
            text.push('\n');
        }
    }

    /// An instruction with no result.
    pub fn emit(&mut self, op: Op, operands: Operands<'_>) {
        self.write(section(op), op, [None, None], operands);
    }

    /// An instruction whose result has an id already, and perhaps a type.
    pub fn define(&mut self, id: Word, op: Op, ty: Option<Word>, operands: Operands<'_>) {
        self.write(section(op), op, [ty, Some(id)], operands);
    }

    pub fn value(&mut self, op: Op, ty: Word, operands: Operands<'_>) -> Word {
        let id = self.id();
        self.define(id, op, Some(ty), operands);
        id
    }

    /// A constant or a variable at module scope.
    pub fn declare(&mut self, op: Op, ty: Word, operands: Operands<'_>) -> Word {
        let id = self.id();
        self.write(DECLARATIONS, op, [Some(ty), Some(id)], operands);
        id
    }

    /// A type, which is declared only once.
    pub fn ty(&mut self, op: Op, operands: Operands<'_>) -> Word {
        let mut key = vec![op as Word];
        operands.iter().for_each(|operand| operand.encode(&mut key));
        if let Some(&id) = self.types.get(&key) {
            return id;
        }
        let id = self.id();
        self.types.insert(key, id);
        self.write(DECLARATIONS, op, [None, Some(id)], operands);
        id
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.ty(Op::TypePointer, &[&class, &pointee])
    }

    pub fn vector(&mut self, element: Word, count: usize) -> Word {
        self.ty(Op::TypeVector, &[&element, &Literal(count as u32)])
    }

    pub fn label(&mut self, id: Word) {
        self.define(id, Op::Label, None, &[]);
    }

    pub fn branch(&mut self, to: Word) {
        self.emit(Op::Branch, &[&to]);
    }

    /// The module, of version 1.`minor`.
    pub fn into_words(self, minor: u32) -> Vec<Word> {
        let header = [spirv::MAGIC_NUMBER, 1 << 16 | minor << 8, 0, self.last_id + 1, 0];
        [&header[..], &self.words.concat()].concat()
    }

    /// The module as SPIRV-Tools' assembler reads it.
    pub fn into_text(self) -> String {
        self.text.unwrap_or_default().concat()
    }
}
