//! Encodes the x86-64 instructions that loops use, as volume 2 of Intel's manual lays them out.
//!
//! The general registers have fixed roles: `rdi` points to the scalars, `rsi` to the table, `rdx`
//! is the lane and `rcx` the end of the whole iterations. `rax` and `r8` are scratch.

/// A vector register, or a mask register where an instruction takes one.
pub type Register = u8;

const RDX: u8 = 2;
const R8: u8 = 8;

/// An EVEX opcode: its map (1 to 3 for 0F, 0F38 and 0F3A), its prefix, its byte and its W bit.
#[derive(Clone, Copy)]
pub struct Opcode(pub u8, pub Prefix, pub u8, pub bool);

#[derive(Clone, Copy)]
pub enum Prefix {
    None,
    P66,
    PF3,
    PF2,
}

/// The operand that may be memory.
#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    /// The scalar with this number.
    Scalar(u32),
    /// What `rax` points to.
    AtRax,
    /// `bytes` past an element of `size` bytes from `rax`, at the index in `r8` or else the lane.
    Element {
        is_in_r8: bool,
        size: usize,
        bytes: usize,
    },
}

/// Which lanes of its result an instruction writes.
#[derive(Clone, Copy)]
pub enum Masking {
    All,
    /// Those of a mask register. The others keep their values.
    Merge(Register),
    /// Those of a mask register. The others become zero.
    Zero(Register),
}

#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
}

impl Encoder {
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    fn with_u32(&mut self, bytes: &[u8], n: usize) {
        self.raw(bytes);
        self.raw(&(n as u32).to_le_bytes());
    }

    /// An instruction on vectors of at least `length` bytes. `reg` is usually its result, and
    /// `second` is 0 if it has only one operand.
    pub fn evex(
        &mut self,
        Opcode(map, prefix, byte, is_wide): Opcode,
        length: usize,
        (reg, second, last): (Register, Register, Operand),
        masking: Masking,
    ) {
        let (x, b) = match last {
            Operand::Register(rm) => (rm >> 4 & 1, rm >> 3 & 1),
            Operand::Element { is_in_r8, .. } => (is_in_r8.into(), 0),
            Operand::Scalar(_) | Operand::AtRax => (0, 0),
        };
        let (zeroes, mask) = match masking {
            Masking::All => (0, 0),
            Masking::Merge(mask) => (0, mask),
            Masking::Zero(mask) => (1, mask),
        };
        let length = length.max(16).ilog2() as u8 - 4;
        self.raw(&[
            0x62,
            ((reg >> 3 & 1) << 7 | x << 6 | b << 5 | reg & 16) ^ 0xf0 | map,
            u8::from(is_wide) << 7 | (!second & 15) << 3 | 4 | prefix as u8,
            zeroes << 7 | length << 5 | (!second >> 4 & 1) << 3 | mask,
            byte,
        ]);
        self.mod_rm(reg & 7, last);
    }

    fn mod_rm(&mut self, reg: u8, operand: Operand) {
        match operand {
            Operand::Register(rm) => self.raw(&[0xc0 | reg << 3 | rm & 7]),
            Operand::Scalar(number) => self.with_u32(&[0x87 | reg << 3], 8 * number as usize),
            Operand::AtRax => self.raw(&[reg << 3]),
            Operand::Element { is_in_r8, size, bytes } => {
                let index = if is_in_r8 { R8 } else { RDX } & 7;
                self.with_u32(&[0x84 | reg << 3, (size.ilog2() as u8) << 6 | index << 3], bytes);
            }
        }
    }

    /// `kandw` and the like, or with no `second`, `knotw`.
    pub fn logic(&mut self, byte: u8, to: Register, second: Option<Register>, last: Register) {
        let operand = second.map_or(0x78, |second| (!second & 15) << 3 | 4);
        self.raw(&[0xc5, 0x80 | operand, byte, 0xc0 | to << 3 | last]);
    }

    /// `prefetcht0`
    pub fn prefetch(&mut self, address: Operand) {
        if matches!(address, Operand::Element { is_in_r8: true, .. }) {
            self.raw(&[0x42]);
        }
        self.raw(&[0x0f, 0x18]);
        self.mod_rm(1, address);
    }

    /// `rax = table[slot]`
    pub fn load_rax(&mut self, slot: usize) {
        self.with_u32(&[0x48, 0x8b, 0x86], 8 * slot);
    }

    /// `rax = bits`
    pub fn set_rax(&mut self, bits: u64) {
        self.raw(&[0x48, 0xb8]);
        self.raw(&bits.to_le_bytes());
    }

    /// `r8 = lane & table[slot]`
    pub fn mask_lane(&mut self, slot: usize) {
        self.with_u32(&[0x49, 0x89, 0xd0, 0x4c, 0x23, 0x86], 8 * slot);
    }

    /// `r8 = 2 * lane`
    pub fn double_lane(&mut self) {
        self.raw(&[0x4c, 0x8d, 0x04, 0x12]);
    }

    /// `mask = rax`
    pub fn mask_from_rax(&mut self, mask: Register) {
        self.raw(&[0xc5, 0xf8, 0x92, 0xc0 | mask << 3]);
    }

    /// `mask = table[slot]`
    pub fn load_mask(&mut self, mask: Register, slot: usize) {
        self.with_u32(&[0xc5, 0xf8, 0x90, 0x86 | mask << 3], 8 * slot);
    }

    /// `while lane < end { body; lane += step }`
    pub fn repeat(&mut self, body: &[u8], step: u8) {
        self.with_u32(&[0xe9], body.len() + 4);
        self.raw(body);
        self.with_u32(
            &[0x48, 0x83, 0xc2, step, 0x48, 0x39, 0xca, 0x0f, 0x82],
            (body.len() + 13).wrapping_neg(),
        );
    }

    /// `if rax != 0 { body }`
    pub fn unless_rax_is_zero(&mut self, body: &[u8]) {
        self.with_u32(&[0x85, 0xc0, 0x0f, 0x84], body.len());
        self.raw(body);
    }

    /// `vzeroupper` and `ret`
    pub fn leave(&mut self) {
        self.raw(&[0xc5, 0xf8, 0x77, 0xc3]);
    }
}
